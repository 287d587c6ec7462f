import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.builders.models import write_model
from tests.builders.outcomes import drawn
from tumorsense.core.errors import DataError
from tumorsense.core.evidence import Concern, Evidence
from tumorsense.evaluation.outcomes import Evaluation, load_outcomes, save_outcomes
from tumorsense.evaluation.overlap import Overlap
from tumorsense.evaluation.refit import finish_model
from tumorsense.evaluation.report import write_evaluation
from tumorsense.models.folder import read_spec
from tumorsense.models.predictor import Model

PATIENTS = {"glioma": 8, "meningioma": 8, "no_tumor": 12}


@pytest.fixture(scope="module")
def held_out():
    folds = [o for n in range(3) for o in drawn(PATIENTS, seed=n, gain=2, fold=str(n + 1))]
    outside = drawn(PATIENTS | {"tumor": 4}, source="far", fold="far", source_left_out=True)
    return [*folds, *outside, *drawn({"abscess": 5}, looks="glioma", detects=9, tells=9, fold="1")]


@pytest.fixture(scope="module")
def finished(held_out, tmp_path_factory):
    weights = write_model(tmp_path_factory.mktemp("weights"))
    (weights / "history.csv").write_text(
        "epoch,train_loss,val_loss,val_accuracy\n1,2,,\n2,1,1.5,.8"
    )
    out = tmp_path_factory.mktemp("finished")
    return finish_model(weights, read_spec(weights), Evaluation(held_out), out, new=True), out


def test_stored_outcomes_come_back_whole(held_out, tmp_path):
    odd = replace(
        held_out[0],
        row=replace(held_out[0].row, path=Path("caf\udce9.png"), study=(held_out[1].row,)),
        evidence=Evidence((1.0, 2.0, 3.0, 0.0), "t2", (Concern("unread_series", "Cut."),), True),
        regions={"core": Overlap(0.5, None, 2.0, 1.0)},
    )
    save_outcomes(tmp_path / "fold.json", [odd, *held_out])
    assert [*map(vars, load_outcomes(tmp_path / "fold.json"))] == [*map(vars, [odd, *held_out])]
    (tmp_path / "fold.json").write_text("[{")
    with pytest.raises(DataError, match="Delete it"):
        load_outcomes(tmp_path / "fold.json")


def test_folds_give_a_model_whose_card_leads_with_the_source_left_out(finished):
    result, out = finished
    model = Model(out)
    assert result.metrics["model"] == model.identity
    assert model.spec.calibration.at("t1c").tumor_confidence
    assert model.spec.calibration.at("t2").tumor_confidence is None
    card = (out / "README.md").read_text()
    titles = [line for line in card.splitlines() if line.startswith("### ")]
    assert "from a model trained without that source" in titles[0]
    assert "### Spread between folds" in titles
    assert "| abscess | glioma 5 | 5 of 5 | 0 of 5 |" in card
    assert "(history.svg)" in card
    assert "<svg" in (out / "history.svg").read_text()


def test_one_report_covers_the_folds_and_counts_no_scan_twice(finished, held_out, tmp_path):
    result, out = finished
    write_evaluation(result.evaluation, result.metrics, Model(out), tmp_path, Path("table.csv"))
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["clean"]["slices"]["scans"] == 3 * 28
    folds = metrics["cross_validation"]
    assert folds["left_out"]["by_source"]["far"]["scans"] == 32
    accuracies = [fold["accuracy"] for fold in folds["folds"].values()]
    assert folds["spread"]["accuracy"]["mean"] == pytest.approx(sum(accuracies) / 3)
    with (tmp_path / "predictions.csv").open() as file:
        assert [row["fold"] for row in csv.DictReader(file)] == [o.fold for o in held_out]


def test_after_tuning_a_calibration_that_is_no_better_is_not_taken(finished, tmp_path):
    _, start = finished
    spec = read_spec(start)
    noisy = drawn(PATIENTS, seed=7) + drawn({"glioma": 8, "no_tumor": 8}, looks="pituitary")
    result = finish_model(start, spec, Evaluation(noisy, "val"), tmp_path, new=False)
    assert read_spec(tmp_path).calibration == spec.calibration
    assert "stays as it was" in result.notes[0]
    assert "Cross-validation" not in (tmp_path / "README.md").read_text()
