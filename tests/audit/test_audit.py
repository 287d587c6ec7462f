import csv
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from PIL import Image, ImageOps

from tests.builders.copies import drawn_head, saved
from tests.builders.heads import BallModel
from tests.builders.volumes import phantom, write_volume
from tumorsense.audit.audit import audit
from tumorsense.audit.output import check_folder, write_audit
from tumorsense.audit.summary import summary
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER
from tumorsense.datasets.load import load_dataset

MARKUP = "<img src=x onerror=alert(1)>.png"


def audited(data, out, model=None):
    findings = audit(data, load_dataset(data), model or BallModel())
    write_audit(findings, out)
    with (out / "files.csv").open(encoding="utf-8", newline="") as file:
        files = {os.path.basename(row["path"]): row for row in csv.DictReader(file)}  # noqa: PTH119
    return summary(findings), files


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    root = tmp_path_factory.mktemp("messy")
    data = root / "data"
    for seed in range(24):  # Only the size tells these two labels apart.
        label, side = ("glioma", 160) if seed % 2 else ("notumor", 128)
        saved(drawn_head(seed, side), data / f"Training/{label}/{seed}.png")
    saved(ImageOps.mirror(drawn_head(1)).resize((120, 120)), data / "Testing/glioma" / MARKUP)
    saved(drawn_head(3), data / "Testing/notumor/conflict.png")
    saved(drawn_head(5, drift=0.7), data / "Testing/glioma/next.png")
    saved(drawn_head(7), data / "Training/yes/untyped.png")
    saved(drawn_head(50), data / "Testing/glioma/fresh.png")
    saved(Image.new("L", (9, 9)), data / "Testing/glioma/fresh_mask.png")
    saved(Image.new("L", (99, 99)), data / "Testing/notumor/blank.png")
    (data / "Testing/notumor/broken.jpg").write_bytes(b"\xff\xd8\xff")
    before, model = snapshot(data), BallModel()
    lines, files = audited(data, root / "out", model)
    assert snapshot(data) == before
    return root / "out", lines, files, model


def test_each_fault_is_counted(messy):
    _, lines, _, _ = messy
    assert lines["Files"] == "31, holding 27 distinct pictures"
    assert lines["Leaked test files"] == (
        "2 of 6 (33%) have a copy in an earlier split, and 1 more a neighbouring slice"
    )
    assert lines["Conflicting labels"] == lines["Not brain MRI"] == "1 picture"
    assert lines["Unreadable"] == "1 file and 1 mask"
    assert lines["Shortcut score"].startswith("100% accuracy")


def test_copies_share_a_picture_and_neighbours_a_patient(messy):
    _, _, files, _ = messy
    assert files[MARKUP]["picture"] == files["1.png"]["picture"]
    assert files["next.png"]["picture"] != files["5.png"]["picture"]
    assert files["next.png"]["patient"] == files["5.png"]["patient"] != files["1.png"]["patient"]
    assert "cut off or damaged" in files["broken.jpg"]["problem"]


def test_the_model_runs_once_for_each_distinct_picture(messy):
    assert len(messy[3].images) == 27


def test_the_clean_table_loads_and_has_no_fault_left(messy, tmp_path):
    rows = {row.path.name: row for row in load_dataset(messy[0] / "clean.csv")}
    kept = {f"{seed}.png" for seed in range(24) if seed != 3} | {"next.png", "fresh.png"}
    assert set(rows) == kept
    assert rows["next.png"].split == rows["5.png"].split
    assert (rows["7.png"].label, rows["fresh.png"].mask) == ("glioma", None)
    assert len(Counter((row.label, row.split) for row in rows.values())) == 6
    lines, files = audited(messy[0] / "clean.csv", tmp_path)
    assert lines["Patients in several splits"] == "0 of 24"
    assert {(row["leak"], row["problem"]) for row in files.values()} == {("", "")}


def test_the_report_shows_pairs_and_keeps_names_as_text(messy):
    page = (messy[0] / "report.html").read_text(encoding="utf-8")
    leaks = page.partition("Copies across splits")[2].partition("<h2>")[0]
    assert leaks.count("data:image/jpeg") == 4
    assert "&lt;img src=x" in leaks and MARKUP not in page
    assert page.count(DISCLAIMER) == 1


def test_what_the_model_refuses_is_left_out(tmp_path):
    saved(drawn_head(0), tmp_path / "no/ct.png")
    _, files = audited(tmp_path, tmp_path, BallModel(gate=lambda _: -5))
    assert "does not look like a brain MRI" in files["ct.png"]["problem"]
    assert len((tmp_path / "clean.csv").read_text().splitlines()) == 1


def test_patients_masks_volumes_and_formulas_survive_the_round_trip(tmp_path):
    for seed in range(3):
        saved(drawn_head(seed), tmp_path / f"{seed}.png")
    saved(Image.new("L", (160, 160)), tmp_path / "m.png")
    write_volume(tmp_path / "v.nii", phantom())
    (tmp_path / "t.csv").write_text(
        "path,label,mask,patient,source,sequence,split\n0.png,glioma,m.png,=1+1,@a,t1c,train\n"
        "1.png,glioma,,=1+1,@a,,test\n2.png,no,,12,@a,,train\nv.nii,no,,12,b,,test\n"
    )
    lines, files = audited(tmp_path / "t.csv", tmp_path / "out")
    assert lines["Patients in several splits"] == "1 of 3"
    assert lines["IDs in several sources"].startswith("1, such as 12 in @a and b: a possible leak")
    assert [files["1.png"][column] for column in ("patient", "leak")] == ["'=1+1", "patient"]
    assert load_dataset(tmp_path / "out/clean.csv") == [
        replace(row, split="train") for row in load_dataset(tmp_path / "t.csv")
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text_survives_the_round_trip(tmp_path):
    path = saved(drawn_head(0), tmp_path / "no" / os.fsdecode(b"M\xfcller.png"))
    audited(tmp_path, tmp_path)
    assert load_dataset(tmp_path / "clean.csv")[0].path == path


def test_only_an_untouched_audit_is_replaced(tmp_path):
    data, out = saved(drawn_head(0), tmp_path / "data/no/0.png").parents[1], tmp_path / "out"
    audited(data, out)
    audited(data, out)
    with pytest.raises(TumorSenseError, match="would replace"):
        check_folder(out, out / "clean.csv")
    (out / "clean.csv").write_text("corrected")
    with pytest.raises(TumorSenseError, match=r"clean\.csv is not as an earlier audit left it"):
        audited(data, out)
    (data / "files.csv").write_text("mine")
    with pytest.raises(TumorSenseError, match=r"files\.csv"):
        check_folder(data, data)
    assert (out / "clean.csv").read_text() == "corrected"


def test_the_command_audits_without_torch(tmp_path):
    saved(drawn_head(0), tmp_path / "train/no/0.png")
    saved(ImageOps.flip(drawn_head(0)), tmp_path / "test/no/0.png")
    script = "from tumorsense.cli.main import main; main()"
    command = [sys.executable, "-Ximporttime", "-c", script, "audit", ".", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Leaked test files: 1 of 1" in done.stdout
    assert " torch\n" not in done.stderr and " onnxruntime\n" in done.stderr
    assert {p.name for p in (tmp_path / "out").iterdir()} == {
        "report.html",
        "files.csv",
        "clean.csv",
    }
