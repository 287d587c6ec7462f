import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage
from typer.testing import CliRunner

from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, head_scan
from tests.builders.models import write_model
from tests.builders.outcomes import InProcess
from tests.builders.phantoms import phantom as drawn_slice
from tests.builders.phantoms import phantom_table
from tests.builders.volumes import phantom, write_volume
from tumorsense.cli.main import app
from tumorsense.core.labels import LabelSet
from tumorsense.core.wording import DISCLAIMER
from tumorsense.evaluation import scoring
from tumorsense.models.folder import read_spec
from tumorsense.models.spec import Calibration


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Starting them takes a second. The test of `calibrate` in its own process has real ones."""
    monkeypatch.setattr(scoring, "workers", InProcess)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def evaluate(ball_model, tmp_path):
    def evaluate(data, *arguments, model=ball_model, out=tmp_path / "out"):
        return run("evaluate", data, "--model", model, "--out", out, *arguments)

    return evaluate


@pytest.fixture
def table(tmp_path):
    return phantom_table(tmp_path / "data", [("train", 1), ("test", 2)])


def read_metrics(folder):
    return json.loads((folder / "out" / "metrics.json").read_text())


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def ball_slice(has_ball, seed):
    """A head with a bright scalp, in which the ball network finds the ball and nothing else."""
    textured, ball = drawn_slice("glioma" if has_ball else "no_tumor", seed)
    brain = ndimage.binary_erosion(textured > 0, iterations=5)
    pixels = np.select([ball > 0, brain, textured > 0], [250, 60 + 0.4 * textured, 250])
    return pixels.astype(np.uint8), ball


def site_table(folder, patients):
    """Scans that the ball network gets right."""
    folder.mkdir()
    rows = []
    for number, label in enumerate(["meningioma", "no_tumor"] * patients):
        pixels, _ = ball_slice(label == "meningioma", number)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        rows.append([f"{number}.png", label, f"p{number}"])
    return write_table(folder / "table.csv", "path label patient", rows)


def test_a_leaked_copy_is_left_out_of_the_clean_score_which_comes_first(evaluate, table, tmp_path):
    ImageOps.mirror(Image.open(table.parent / "p0.png")).save(table.parent / "p4.png")
    result = evaluate(table)
    assert result.exit_code == 0, result.output
    metrics = read_metrics(tmp_path)
    assert (metrics["clean"]["slices"]["scans"], metrics["as_given"]["slices"]["scans"]) == (7, 8)
    assert result.stdout.index("Clean") < result.stdout.index("As given")
    left_out = [row["left_out"] for row in read_rows(tmp_path / "out" / "predictions.csv")]
    assert left_out == ["copy"] + [""] * 7
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count(DISCLAIMER) == 1


def test_metrics_keep_the_keys_of_their_first_release(evaluate, table, tmp_path):
    evaluate(table)
    metrics = read_metrics(tmp_path)
    top = "model split clean as_given left_out no_patient unreadable not_brain_mri disclaimer"
    slices = (
        "scans patients accuracy ok_share ok_accuracy detection_accuracy sensitivity specificity "
        "confident_miss refused dice cam_hit cam_chance patient_accuracy classes averages "
        "confusion reliability calibration_error by_source by_sequence"
    )
    assert metrics["format_version"] == 1
    assert metrics.keys() >= {*top.split()}
    assert metrics["left_out"].keys() >= {"trained", "copy", "patient"}
    assert metrics["clean"]["slices"].keys() >= {*slices.split()}


def test_an_unreadable_file_is_listed_and_the_rest_are_scored(evaluate, table, tmp_path):
    (table.parent / "p7.png").write_bytes((table.parent / "p7.png").read_bytes()[:100])
    assert evaluate(table).exit_code == 1
    assert read_metrics(tmp_path)["clean"]["slices"]["scans"] == 7
    assert "p7.png" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_source_names_stay_text(evaluate, table, tmp_path):
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},source", *(f"{x},=<b>[a](b)|" for x in lines)]))
    assert evaluate(table).exit_code == 0
    report, card, predictions = (
        (tmp_path / "out" / name).read_text(encoding="utf-8")
        for name in ("report.html", "card.md", "predictions.csv")
    )
    assert "=&lt;b&gt;[a](b)|" in report
    assert r"=\<b\>\[a\](b)\|" in card
    assert ",'=<b>" in predictions


def test_a_rerun_replaces_only_an_earlier_evaluation(evaluate, table, tmp_path):
    assert [evaluate(table).exit_code for _ in "12"] == [0, 0]
    (tmp_path / "predictions.csv").write_text("mine")
    assert "choose another --out" in evaluate(table, out=tmp_path).stderr
    assert (tmp_path / "predictions.csv").read_text() == "mine"
    with (tmp_path / "out" / "predictions.csv").open("a") as file:
        file.write("my remark")
    assert "predictions.csv is not as an earlier evaluation left it" in evaluate(table).stderr


def test_a_study_that_its_header_rules_out_is_a_miss_and_is_not_named(evaluate, tmp_path):
    write_series(tmp_path / "scans" / "glioma" / "Okonkwo_Ada", phantom(), Modality="CT")
    assert evaluate(tmp_path / "scans").exit_code == 0
    found = read_metrics(tmp_path)["clean"]["studies"]["found"]
    assert (found["hits"], found["count"]) == (0, 1)
    for name in ("report.html", "card.md", "metrics.json"):
        assert "Okonkwo" not in (tmp_path / "out" / name).read_text(encoding="utf-8")


def test_yes_no_folders_get_their_own_classes_and_a_word_on_patients(evaluate, table, tmp_path):
    for name, folder in (("p0", "yes"), ("p1", "yes"), ("p3", "no")):
        (tmp_path / "scans" / "Testing" / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(table.parent / f"{name}.png", tmp_path / "scans" / "Testing" / folder)
    assert "3 scans name no patient" in evaluate(tmp_path / "scans", "--split", "Testing").stdout
    slices = read_metrics(tmp_path)["clean"]["slices"]
    assert (slices["accuracy"], slices["classes"]["tumor"]["support"]) == (None, 2)
    result = run("calibrate", tmp_path / "scans", "--out", tmp_path / "model")
    assert "Every row is marked test" in result.stderr


def test_labels_that_a_model_cannot_give_are_named(evaluate, table, five_label_model, tmp_path):
    result = evaluate(table, "--map", "glioma=Lymphoma", model=five_label_model)
    assert (
        "cannot give these labels, so their scans are not scored: meningioma (2)," in result.stdout
    )
    assert [*read_metrics(tmp_path)["clean"]["slices"]["classes"]] == ["lymphoma", "healthy"]
    assert "p_ms_lesion" in read_rows(tmp_path / "out" / "predictions.csv")[0]
    write_table(table, "path label", [["p0.png", "stroke"], ["p1.png", "cyst"]])
    assert "cannot give any of the labels cyst, stroke" in evaluate(table).stderr


def test_two_models_get_one_report(evaluate, tmp_path):
    table = site_table(tmp_path / "site", 8)
    blind = write_model(
        tmp_path / "blind", name="blind", calibration=Calibration(presence_bias=-50)
    )
    result = evaluate(table, "--model", blind)
    assert "is more accurate than B (blind@" in result.stdout
    comparison = read_metrics(tmp_path)["comparison"]
    assert comparison["mcnemar"]["only_a"] == 8
    assert comparison["sentence"] in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    differing = read_rows(tmp_path / "out" / "differences.csv")
    assert sum(row["label_a"] != row["label_b"] for row in differing) == 8
    assert evaluate(table, "--model", blind, "--model", blind).exit_code == 2


@pytest.mark.parametrize("command", ["audit", "evaluate", "calibrate", "train"])
def test_an_unwritable_folder_is_named_before_any_work(command, table):
    result = run(command, table, "--out", table / "out")
    assert result.stderr == f"Error: {table / 'out'} cannot be written: Not a directory.\n"


def test_an_unknown_split_lists_the_real_ones(evaluate, table):
    assert "Choose from: test, train, all" in evaluate(table, "--split", "val").stderr


def test_the_bundled_model_recognises_its_training_pictures(data, evaluate, tmp_path):
    rows = [
        r for r in read_rows(data / "slices.csv") if (r["source"], r["split"]) == ("cheng", "train")
    ]
    chosen = [[data / row["path"], row["label"]] for row in rows[:320:40]]
    table = write_table(tmp_path / "train.csv", "path label", chosen)
    assert "No clean slices remain" in evaluate(table, model="bundled").stdout
    assert read_metrics(tmp_path)["left_out"]["trained"] == 8
    result = run("calibrate", table, "--out", tmp_path / "model")
    assert (result.exit_code, "new to the model" in result.stderr) == (1, True)
    assert not (tmp_path / "model").exists()


def test_calibrate_repairs_a_timid_model_without_torch(evaluate, tmp_path):
    table = site_table(tmp_path / "data", 20)
    timid = write_model(tmp_path / "timid", calibration=Calibration(presence_scale=0.2))
    code = "from tumorsense.cli.main import main; main()"
    arguments = "calibrate", table, "--model", timid, "--out", tmp_path / "site"
    result = subprocess.run(
        [sys.executable, "-Ximporttime", "-c", code, *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-1000:]
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported & {"torch", "onnxruntime"} == {"onnxruntime"}
    (line,) = (line for line in result.stdout.splitlines() if "calibration error" in line)
    before, after = map(float, line.split()[-2:])
    assert after < before
    site = read_spec(tmp_path / "site")
    assert site.calibration.presence_scale > 1.5 * 0.2
    assert site.checksums["model.onnx"] == read_spec(timid).checksums["model.onnx"]
    assert "No clean slices remain" in evaluate(table, model=tmp_path / "site").stdout
    assert read_metrics(tmp_path)["left_out"]["calibrated"] == 40


def test_calibrate_writes_no_model_from_labels_that_would_silence_it(ball_model, tmp_path):
    table = site_table(tmp_path / "data", 20)
    rows = [[*row.values()] for row in read_rows(table)]
    for row, label in zip(rows, np.repeat(["meningioma", "no_tumor"], 20), strict=True):
        row[1] = label
    write_table(table, "path label patient", rows)
    result = run("calibrate", table, "--model", ball_model, "--out", tmp_path / "site")
    assert (result.exit_code, "cannot support the thresholds" in result.stderr) == (1, True)
    assert not (tmp_path / "site").exists()


def test_a_cases_sequences_are_one_study_scored_by_region(evaluate, tmp_path):
    scan, rows = head_scan(LEFT_BALL, spacing=(4, 3, 3)), []
    core = ndimage.binary_opening(scan.pixels > 700, np.ones((3, 3, 3)))
    labels = np.select([core, ndimage.binary_dilation(core)], [4, 2]).astype(np.uint8)
    mask = write_volume(tmp_path / "case" / "s1_seg.nii.gz", labels, scan.affine)
    for name, sequence in (("t1ce", "t1c"), ("flair", "flair")):
        path = write_volume(tmp_path / "case" / f"s1_{name}.nii.gz", scan.pixels, scan.affine)
        rows.append([path, "meningioma", mask, sequence])
    result = evaluate(write_table(tmp_path / "table.csv", "path label mask sequence", rows))
    assert result.exit_code == 0, result.output
    studies = read_metrics(tmp_path)["clean"]["studies"]
    assert (studies["scans"], studies["found"]["hits"]) == (1, 1)
    ((reference, predicted),) = studies["regions"]["core"]["volumes_ml"]
    assert reference == pytest.approx(core.sum() * 4 * 3 * 3 / 1000)
    assert predicted == pytest.approx(reference, rel=0.4)
    assert studies["dice"]["unknown"] == studies["regions"]["core"]["dice"]


def test_a_flair_outline_is_scored_against_the_whole_abnormality(evaluate, tmp_path):
    pixels, ball = ball_slice(True, 0)
    labels = np.where(ball, 2, 0).astype(np.uint8)
    labels[38, 34] = 4
    Image.fromarray(pixels).save(tmp_path / "scan.png")
    Image.fromarray(labels).save(tmp_path / "mask.png")
    table = write_table(tmp_path / "t.csv", "path label mask", [["scan.png", "glioma", "mask.png"]])
    dice = {}
    for sequence in ("flair", "t1c"):
        evaluate(
            table, "--labels", "brats", model=write_model(tmp_path / sequence, sequence=sequence)
        )
        dice[sequence] = read_metrics(tmp_path)["clean"]["slices"]["dice"]["value"]
    assert dice["t1c"] < 0.1 < 0.6 < dice["flair"]


def test_names_that_are_not_valid_text_or_look_like_maths_still_get_a_report(evaluate, tmp_path):
    model = write_model(tmp_path / "model", LabelSet(("$\\a$", "_b")))
    for number, label in enumerate(("$\\a$", "_b", "caf\udce9")):
        (tmp_path / "scans" / label).mkdir(parents=True)
        Image.fromarray(ball_slice(True, number)[0]).save(tmp_path / "scans" / label / "\udce9.png")
    result = evaluate(tmp_path / "scans", model=model)
    assert result.exit_code == 0, result.output
    assert read_metrics(tmp_path)["clean"]["slices"]["accuracy"]["value"] == 1 / 2


def test_a_core_is_not_scored_against_a_mask_that_is_declared_whole(evaluate, tmp_path):
    pixels, ball = ball_slice(True, 0)
    (tmp_path / "labelsTr").mkdir()
    Image.fromarray(pixels).save(tmp_path / "scan.png")
    Image.fromarray(ball.astype(np.uint8)).save(tmp_path / "labelsTr" / "mask.png")
    rows = [["scan.png", "glioma", "labelsTr/mask.png"]]
    table = write_table(tmp_path / "t.csv", "path label mask", rows)
    for name, scored in (("whole tumor", False), ("tumor", True)):
        (tmp_path / "dataset.json").write_text(json.dumps({"labels": {name: 1}}))
        evaluate(table)
        assert bool(read_metrics(tmp_path)["clean"]["slices"]["dice"]) == scored
