import csv
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

from tests.builders.copies import drawn_head, saved
from tests.builders.dicom import write_series
from tests.builders.models import FORMAT_1
from tests.builders.volumes import phantom, write_volume
from tumorsense.audit.audit import audit
from tumorsense.audit.output import check_folder, write_audit
from tumorsense.audit.summary import summary
from tumorsense.cli.main import app
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER
from tumorsense.datasets.load import load_dataset
from tumorsense.models.predictor import Model, Outputs

MARKUP = "<img src=x onerror=alert(1)>.png"


class Gate:
    """A predictor that finds no tumour, and counts its pictures."""

    outputs = ("logits", "evidence", "gate")

    def __init__(self, gate=5):
        self.gate, self.images = np.float32(gate), []

    def run(self, images):
        self.images += images
        return [
            Outputs(np.float32([-9, -9, -9, 0]), np.zeros((3, 4, 4)), gate=self.gate)
            for _ in images
        ]


def audited(data, out, gate=None, **options):
    model = Model(FORMAT_1, predictors=[gate or Gate()])
    findings = audit(data, load_dataset(data, **options), model)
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
    before, model = snapshot(data), Gate()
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
    assert (rows["fresh.png"].split, rows["0.png"].split) == ("test", "train")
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
    _, files = audited(tmp_path, tmp_path, Gate(-5))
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
    assert files["v.nii"]["leak"] == "possible"
    clean, given = (load_dataset(tmp_path / name) for name in ("out/clean.csv", "t.csv"))
    assert [replace(row, split="") for row in clean] == [replace(row, split="") for row in given]
    assert len({(row.patient, row.split) for row in clean}) == 2


def test_the_command_splits_a_clinics_table_by_its_own_columns(tmp_path):
    lines = ["File,Diagnosis,Akte,Site,Age,patient"]
    for at in range(28):
        saved(drawn_head(at, 96), tmp_path / f"{at}.png")
        lines.append(f"{at}.png,{at // 14},P{at // 2},{('Boston', 'boston')[at % 2]},{at},yes")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    options = "--column", "patient=Akte", "--map", "0=healthy", "--model", FORMAT_1
    arguments = "audit", tmp_path / "t.csv", "--out", tmp_path / "out", *options
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert "Patients in several splits: 0 of 14" in result.stdout
    rows = load_dataset(tmp_path / "out/clean.csv")
    assert len({(row.patient, row.split) for row in rows}) == 14
    assert Counter((row.label, row.split) for row in rows) == {
        (label, split): count
        for label in ("no_tumor", "1")
        for split, count in (("train", 10), ("val", 2), ("test", 2))
    }
    assert rows[5].extra == (("Age", "5"), ("given patient", "yes"))


def test_the_clean_table_keeps_a_studys_sequences_and_what_its_mask_means(tmp_path):
    labels = np.zeros(phantom().shape, np.uint8)
    labels[5, 20, 10:13] = 1, 2, 3
    for name, voxels in {"t1": phantom(), "t1ce": phantom(), "seg": labels}.items():
        write_volume(tmp_path / f"glioma/a_{name}.nii", voxels)
    _, files = audited(tmp_path / "glioma", tmp_path / "unsaid")
    assert "--labels decathlon" in files["a_t1.nii"]["problem"]
    audited(tmp_path / "glioma", tmp_path / "out", labels="decathlon")
    rows = load_dataset(tmp_path / "out/clean.csv")
    assert [row.sequence for row in rows] == ["t1", "t1c"]
    assert np.nonzero(rows[0].read_masks()["core"])[2].tolist() == [11, 12]


def test_files_without_a_patient_among_named_ones_are_counted(tmp_path):
    for seed in range(2):
        saved(drawn_head(seed), tmp_path / f"{seed}.png")
    (tmp_path / "t.csv").write_text("path,label,MRN\n0.png,no,81234\n1.png,no,\n")
    lines, _ = audited(tmp_path / "t.csv", tmp_path / "out")
    assert "none is named for 1 file" in lines["Patients in several splits"]


def test_the_report_holds_no_dicom_path_or_id(tmp_path):
    data = tmp_path / "Okonkwo"
    for number, split in enumerate(("train", "test")):
        tags = {"StudyInstanceUID": f"1.2.{number}", "PatientID": "H-77123"}
        write_series(data / split / "glioma/Okonkwo_19511230", phantom(), **tags)
    (data / "test/glioma/Okonkwo.dcm").touch()
    lines, _ = audited(data, tmp_path / "out")
    assert (lines["Patients in several splits"], lines["Unreadable"]) == ("1 of 1", "1 file")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "DICOM, row 2 of files.csv" in page
    assert "Okonkwo" not in page and "H-77123" not in page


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
    command += ["--model", FORMAT_1]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Leaked test files: 1 of 1" in done.stdout
    assert " torch\n" not in done.stderr and " onnxruntime\n" in done.stderr
    assert {p.name for p in (tmp_path / "out").iterdir()} == {
        "report.html",
        "files.csv",
        "clean.csv",
    }
