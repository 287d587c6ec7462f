import csv
import signal
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

from tests.builders.heads import head_scan
from tests.builders.phantoms import phantom, phantom_table
from tests.builders.volumes import write_volume
from tumorsense import Analyzer
from tumorsense.core.errors import DataError, ModelError, TumorSenseError
from tumorsense.core.evidence import Evidence
from tumorsense.core.labels import TUMOR_LABELS
from tumorsense.datasets.load import load_dataset
from tumorsense.datasets.rows import Row
from tumorsense.evaluation import refit
from tumorsense.evaluation.evaluate import evaluate
from tumorsense.runtime.status import decide
from tumorsense.training import fit, fitter
from tumorsense.training.checkpoints import working_folder
from tumorsense.training.export import Exporter, restore_weights
from tumorsense.training.networks.build import build_network
from tumorsense.training.networks.pooling import Classes
from tumorsense.training.plan import Plan
from tumorsense.training.recipes import CLASSIC, DINOV2, EVIDENCE
from tumorsense.training.train import train

SMALL = {"backbone": "test_efficientnet", "size": 64, "pretrained": False, "batch_size": 8}
TINY = replace(EVIDENCE, epochs=3, **SMALL)
TRANSFORMER = replace(DINOV2, epochs=1, freeze="blocks.1", **SMALL | {"backbone": "test_vit"})


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return load_dataset(phantom_table(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="module")
def trained(rows, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    train(rows, Plan(TINY, out, notes="Thanks to the **donors**."))
    return out


def test_training_writes_a_complete_model_folder(trained):
    names = {path.name for path in trained.iterdir()}
    assert {"README.md", "fingerprints.npy", "history.csv", "model.json", "model.onnx"} <= names
    assert "checkpoints" not in names
    history = list(csv.DictReader((trained / "history.csv").read_text().splitlines()))
    assert [float(line["epoch"]) for line in history] == [1, 2, 3]
    assert all(float(line["train_loss"]) > 0 < float(line["val_loss"]) for line in history)
    assert "Thanks to the **donors**." in (trained / "README.md").read_text(encoding="utf-8")
    assert Analyzer(trained).model.outlines


def test_the_model_knows_its_training_pictures_and_no_others(trained, rows):
    left_out = evaluate(Analyzer(trained).model, rows, "all").left_out
    reasons = {"train": "trained", "val": "calibrated"}
    assert left_out == {row: reasons[row.split] for row in rows if row.split != "test"}


def test_a_killed_run_resumes_and_other_settings_do_not_take_it_over(rows, tmp_path, monkeypatch):
    steps, loss = [], fit.evidence_loss

    def dying(outputs, *truth):
        if outputs["logits"].requires_grad:
            steps.append(None)
            if len(steps) == 5:  # The first step of the third epoch.
                raise MemoryError
        return loss(outputs, *truth)

    monkeypatch.setattr(fit, "evidence_loss", dying)
    with pytest.raises(MemoryError):
        train(rows, Plan(TINY, tmp_path))
    with pytest.raises(ModelError, match="unfinished run"):
        train(rows, Plan(replace(TINY, seed=1), tmp_path))
    train(rows, Plan(TINY, tmp_path))
    assert len(steps) == 5 + 2
    assert Analyzer(tmp_path).model.spec.training["stages"][0]["epochs"] == 3


def test_no_interruption_spoils_the_run_or_leaves_a_model(rows, tmp_path, monkeypatch, capsys):
    plan = Plan(replace(CLASSIC, epochs=2, **SMALL), tmp_path)
    save = torch.save

    def cut_off(checkpoint, file):
        if checkpoint["epoch"] == 1:
            file.write(b"half")
            raise KeyboardInterrupt
        save(checkpoint, file)

    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(fit._Task, "training_step", fail)
        train(rows, replace(plan, recipe=replace(plan.recipe, batch_size=64)))
    with monkeypatch.context() as patch, pytest.raises(TumorSenseError, match="to resume"):
        patch.setattr(torch, "save", cut_off)
        patch.setattr(signal, "signal", lambda *_: None)  # Lightning would go on ignoring Ctrl-C.
        train(rows, plan)
    states = torch.load(tmp_path / "checkpoints" / "fold1" / "last.ckpt")["callbacks"]
    assert any(state.get("best_model_score") is not None for state in states.values())
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(refit, "card_files", fail)
        train(rows, plan)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoints"]
    train(rows, plan)
    assert Analyzer(tmp_path).model.spec.training["stages"][0]["epochs"] == 2
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"backbone": "resnet5"}, "no model named"),
        ({"backbone": "resnet18.mine"}, "could not be loaded"),
        ({"freeze": "layer9"}, "no stage layer9"),
        ({"name": "resnet50", "backbone": "inception_v3"}, "cannot be used at 64 px"),
    ],
)
def test_an_unusable_network_is_named_before_any_scan_is_read(change, cause, rows, tmp_path):
    with pytest.raises(ModelError, match=cause):
        train(rows, Plan(replace(TINY, **change), tmp_path), progress=None)


def test_a_run_that_diverges_writes_no_model(rows, tmp_path):
    with pytest.raises(ModelError, match="diverged"):
        train(rows, Plan(replace(TINY, learning_rate=1e30), tmp_path))
    assert not (tmp_path / "model.json").exists()


def test_a_transformer_is_not_fine_tuned_at_another_size(tmp_path):
    recipe = replace(CLASSIC, backbone="test_vit", pretrained=False, size=64)
    classes = Classes(3, True)
    Exporter(recipe, classes).write(build_network(recipe, classes), tmp_path / "w")
    larger = build_network(replace(recipe, size=96), classes)
    with pytest.raises(ModelError, match="only the size"):
        restore_weights(larger, (tmp_path / "w").read_bytes(), TUMOR_LABELS, TUMOR_LABELS)


def test_a_model_that_saw_no_type_never_claims_one(rows, tmp_path):
    untyped = [row if row.label == "no_tumor" else replace(row, label="tumor") for row in rows]
    train(untyped, Plan(replace(TINY, epochs=1), tmp_path))
    spec = Analyzer(tmp_path).model.spec
    for study in (False, True):
        verdict = decide(Evidence((90, 0, 0, 0), study=study), spec)
        assert verdict.plausible == TUMOR_LABELS.types
        assert verdict.probabilities["glioma"] < 0.34
    assert "the type is always uncertain" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_fine_tuning_never_goes_on_with_the_healthy_scans_alone(trained, rows, tmp_path):
    head, said = head_scan(spacing=(6, 3, 3)), []
    volume = Row(write_volume(tmp_path / "v.nii", head.pixels), "glioma", split="train")
    empty = replace(volume, mask=write_volume(tmp_path / "m.nii", 0 * head.pixels))
    healthy = [row for row in rows if row.label == "no_tumor"]
    with pytest.raises(DataError, match="never to find one"):
        train([*healthy, empty], Plan(TINY, tmp_path / "m", Analyzer(trained).model), said.append)
    assert any("v.nii, are left out" in line for line in said)


def test_a_finished_model_is_never_overwritten(trained, rows):
    with pytest.raises(ModelError, match="not a new or empty folder"):
        train(rows, Plan(TINY, trained))


def test_a_time_budget_ends_the_run_and_no_masks_mean_no_outline(tmp_path):
    rows = load_dataset(phantom_table(tmp_path / "data", masks=False))
    train(rows, Plan(replace(TINY, epochs=10_000, minutes=0.001), tmp_path / "model"))
    model = Analyzer(tmp_path / "model").model
    assert model.spec.training["stages"][0]["epochs"] < 10_000
    assert not model.outlines


def test_the_classic_recipe_gives_a_heatmap_and_no_outline(rows, tmp_path):
    train(rows, Plan(replace(CLASSIC, epochs=2, **SMALL), tmp_path))
    analysis = Analyzer(tmp_path).analyze(phantom("glioma", 999)[0])
    assert sum(analysis.probabilities.values()) == pytest.approx(1)
    assert analysis.heatmap.shape == (96, 96)
    assert not analysis.outlines
    assert not analysis.mask.any()


def test_fine_tuning_keeps_the_earlier_weights_notes_and_fingerprints(trained, tmp_path):
    start = Analyzer(trained).model
    rows = load_dataset(phantom_table(tmp_path / "data", [("test", 9), ("train", 2), ("val", 1)]))
    recipe = replace(TINY, epochs=1, learning_rate=1e-9, seed=5)
    comparison = train(rows, Plan(recipe, tmp_path / "m", start)).comparison
    assert comparison.figures["a"] == start.identity
    tuned = Analyzer(tmp_path / "m").model
    assert len(tuned.spec.training["stages"]) == 2
    assert tuned.spec.training["notes"] == start.spec.training["notes"]
    before, after = (np.load(model.folder / "fingerprints.npy") for model in (start, tuned))
    assert {row.tobytes() for row in before} < {row.tobytes() for row in after}
    first, second = (_head_weights(model.folder) for model in (start, tuned))
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_an_unreadable_file_is_named_before_any_fitting(tmp_path):
    table = phantom_table(tmp_path / "data")
    rows = load_dataset(table)
    rows[3].path.write_bytes(rows[3].path.read_bytes()[:200])
    with pytest.raises(DataError, match=r"p3\.png"):
        train(rows, Plan(TINY, tmp_path / "model"))
    assert not (tmp_path / "model").exists()


def test_a_run_does_not_resume_on_changed_pictures_or_share_its_folder(tmp_path):
    picture, out = tmp_path / "a.png", tmp_path / "model"
    picture.write_bytes(b"first")
    with working_folder(out, "settings", [picture]) as work:
        (work / "last.ckpt").touch()
        with (
            pytest.raises(ModelError, match="Another run"),
            working_folder(out, "settings", [picture]),
        ):
            pass
    picture.write_bytes(b"other")
    with pytest.raises(ModelError, match="other data"), working_folder(out, "settings", [picture]):
        pass
    assert (work / "last.ckpt").exists()


def test_folds_answer_for_each_scan_once_and_resume_after_the_last_finished(
    rows, tmp_path, monkeypatch
):
    fitted, real = [], fitter.fit

    def counted(network, recipe, slices, *rest):
        fitted.append({example.row.patient for example in slices.examples})
        if len(fitted) == 2:
            raise MemoryError
        return real(network, recipe, slices, *rest)

    monkeypatch.setattr(fitter, "fit", counted)
    plan = Plan(replace(TINY, epochs=1), tmp_path, folds=2)
    with pytest.raises(MemoryError):
        train(rows, plan)
    outcomes = train(rows, plan).finished.evaluation.outcomes
    first, _, second, final = fitted
    assert final == {row.patient for row in rows if row.split != "test"}
    assert sorted(o.row.patient for o in outcomes) == sorted(final)
    assert all(o.row.patient not in {"1": first, "2": second}[o.fold] for o in outcomes)


def test_a_transformer_leaves_a_source_out_and_then_grows_a_head_for_new_classes(rows, tmp_path):
    rows = [replace(row, source="ab"[number // 4 % 2]) for number, row in enumerate(rows)]
    plan = Plan(TRANSFORMER, tmp_path / "first", leave_out=("b",), warm_start=True)
    outcomes = train(rows, plan).finished.evaluation.outcomes
    assert {o.row for o in outcomes if o.source_left_out} == {
        row for row in rows if row.source == "b" and row.split != "test"
    }
    start = Analyzer(plan.out).model
    assert [list(stage["sources"]) for stage in start.spec.training["stages"]] == [
        ["a"],
        ["a", "b"],
    ]

    own = [replace(row, label="0" if row.label == "no_tumor" else "1") for row in rows]
    train(own, Plan(replace(TRANSFORMER, head_only=True), tmp_path / "second", start))
    tuned = Analyzer(tmp_path / "second").model
    assert tuned.spec.labels.keys == ("0", "1")
    image = np.float32(phantom("glioma", 999)[0][16:80, 16:80] / 255)
    before, after = (model.run([image])[0] for model in (start, tuned))
    np.testing.assert_allclose(before.outline, after.outline, atol=1e-3)
    np.testing.assert_allclose(before.gate, after.gate, atol=1e-3)
    assert after.logits[1] > after.logits[0]


def _head_weights(folder):
    graph = onnx.load(folder / "model.onnx").graph
    return next(
        onnx.numpy_helper.to_array(t) for t in graph.initializer if t.name == "evidence.weight"
    )
