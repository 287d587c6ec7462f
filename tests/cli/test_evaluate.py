import csv
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

from tests.builders.dicom import write_series
from tests.builders.phantoms import phantom_table
from tests.builders.volumes import phantom
from tumorsense.cli.main import app
from tumorsense.core.wording import DISCLAIMER
from tumorsense.models.folder import read_spec


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def read_metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def real_table(data, path, split, step):
    with (data / "slices.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split][::step]
    with path.open("w", newline="") as file:
        lines = ([data / r["path"], r["label"], r["mask"] and data / r["mask"]] for r in rows)
        csv.writer(file).writerows([["path", "label", "mask"], *lines])
    return len(rows)


@pytest.fixture
def table(tmp_path):
    return phantom_table(tmp_path / "data", [("train", 1), ("test", 2)])


def test_a_leaked_copy_is_left_out_of_the_clean_score_which_comes_first(table, tmp_path):
    ImageOps.mirror(Image.open(table.parent / "p0.png")).save(table.parent / "p4.png")
    result = run("evaluate", table, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    metrics = read_metrics(tmp_path / "out")
    assert (metrics["clean"]["slices"]["scans"], metrics["as_given"]["slices"]["scans"]) == (7, 8)
    assert result.stdout.index("Clean") < result.stdout.index("As given")
    with (tmp_path / "out" / "predictions.csv").open() as file:
        assert [row["left_out"] for row in csv.DictReader(file)] == ["copy"] + [""] * 7
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count(DISCLAIMER) == 1


def test_an_unreadable_file_is_listed_and_the_rest_are_scored(table, tmp_path):
    (table.parent / "p7.png").write_bytes((table.parent / "p7.png").read_bytes()[:100])
    assert run("evaluate", table, "--out", tmp_path / "out").exit_code == 1
    assert read_metrics(tmp_path / "out")["clean"]["slices"]["scans"] == 7
    assert "p7.png" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_source_names_stay_text(table, tmp_path):
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},source", *(f"{x},=<b>[a](b)|" for x in lines)]))
    assert run("evaluate", table, "--out", tmp_path / "out").exit_code == 0
    report, card, predictions = (
        (tmp_path / "out" / name).read_text(encoding="utf-8")
        for name in ("report.html", "card.md", "predictions.csv")
    )
    assert "=&lt;b&gt;[a](b)|" in report
    assert r"=\<b\>\[a\](b)\|" in card
    assert ",'=<b>" in predictions


def test_a_rerun_replaces_only_an_earlier_evaluation(table, tmp_path):
    assert [run("evaluate", table, "--out", tmp_path / "out").exit_code for _ in "12"] == [0, 0]
    (tmp_path / "predictions.csv").write_text("mine")
    assert "choose another --out" in run("evaluate", table, "--out", tmp_path).stderr
    assert (tmp_path / "predictions.csv").read_text() == "mine"
    with (tmp_path / "out" / "predictions.csv").open("a") as file:
        file.write("my remark")
    result = run("evaluate", table, "--out", tmp_path / "out")
    assert "predictions.csv is not as an earlier evaluation left it" in result.stderr


def test_a_study_that_its_header_rules_out_counts_as_a_miss(tmp_path):
    write_series(tmp_path / "scans" / "glioma" / "case1", phantom(), Modality="CT")
    assert run("evaluate", tmp_path / "scans", "--out", tmp_path / "out").exit_code == 0
    found = read_metrics(tmp_path / "out")["clean"]["studies"]["found"]
    assert (found["hits"], found["count"]) == (0, 1)


def test_yes_no_folders_get_their_own_classes_and_a_word_on_patients(table, tmp_path):
    for name, folder in (("p0", "yes"), ("p1", "yes"), ("p3", "no")):
        (tmp_path / "scans" / "Testing" / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(table.parent / f"{name}.png", tmp_path / "scans" / "Testing" / folder)
    result = run("evaluate", tmp_path / "scans", "--split", "Testing", "--out", tmp_path / "out")
    assert "3 scans name no patient" in result.stdout
    assert "four classes" not in result.stdout
    assert read_metrics(tmp_path / "out")["clean"]["slices"]["classes"]["tumor"]["support"] == 2
    result = run("calibrate", tmp_path / "scans", "--out", tmp_path / "model")
    assert "Every row is marked test" in result.stderr


@pytest.mark.parametrize("command", ["audit", "evaluate", "calibrate", "train"])
def test_an_unwritable_folder_is_named_before_any_work(command, table):
    result = run(command, table, "--out", table / "out")
    assert result.stderr == f"Error: {table / 'out'} cannot be written: Not a directory.\n"


def test_an_unknown_split_lists_the_real_ones(table, tmp_path):
    result = run("evaluate", table, "--split", "val", "--out", tmp_path / "out")
    assert "Choose from: test, train, all" in result.stderr


def test_the_bundled_model_recognises_its_training_pictures(data, tmp_path):
    count = real_table(data, tmp_path / "train.csv", "train", 150)
    result = run("evaluate", tmp_path / "train.csv", "--out", tmp_path / "out")
    assert read_metrics(tmp_path / "out")["left_out"]["trained"] == count
    assert "No clean slices remain" in result.stdout
    result = run("calibrate", tmp_path / "train.csv", "--out", tmp_path / "model")
    assert "new to the model" in result.stderr
    assert not (tmp_path / "model").exists()


def test_calibrate_repairs_a_timid_model_without_torch(data, analyzer, tmp_path):
    real_table(data, tmp_path / "val.csv", "val", 8)
    timid = shutil.copytree(analyzer.model.folder, tmp_path / "timid")
    fields = json.loads((timid / "model.json").read_text())
    fields["calibration"] |= {"presence_scale": 0.2, "type_scale": 0.2}
    (timid / "model.json").write_text(json.dumps(fields))
    code = "from tumorsense.cli.main import main; main()"
    arguments = "calibrate", tmp_path / "val.csv", "--model", timid, "--out", tmp_path / "site"
    result = subprocess.run(
        [sys.executable, "-Ximporttime", "-c", code, *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-1000:]
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported & {"torch", "onnxruntime"} == {"onnxruntime"}
    (line,) = (line for line in result.stdout.splitlines() if "calibration error" in line)
    before, after = map(float, line.split()[-2:])
    assert after < before
    assert read_spec(tmp_path / "site").calibration.presence_scale > 2 * 0.2
    assert "The thresholds for slices were not fitted" in result.stdout
    assert read_spec(tmp_path / "site").checksums == analyzer.model.spec.checksums
