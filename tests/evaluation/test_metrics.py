import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from tests.builders.models import FIVE_LABELS
from tests.builders.outcomes import outcome
from tumorsense.core.labels import LABELS, LabelSet
from tumorsense.evaluation.metrics import slice_figures
from tumorsense.evaluation.outcomes import truth_of


def test_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=300)
    chances = np.array([rng.dirichlet(0.5 + 2 * np.eye(4)[t]) for t in truth])
    answers = chances.argmax(axis=1)
    figures = slice_figures(
        [
            outcome(
                LABELS[t], LABELS[a], str(i // 5), probabilities=dict(zip(LABELS, p, strict=True))
            )
            for i, (t, a, p) in enumerate(zip(truth, answers, chances, strict=True))
        ]
    )
    report = sk.classification_report(truth, answers, target_names=LABELS, output_dict=True)
    ours = figures["classes"] | {f"{name} avg": a for name, a in figures["averages"].items()}
    for name, scores in ours.items():
        expected = [report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [scores["precision"], scores["recall"], scores["f1"]] == pytest.approx(expected)
    areas = sk.roc_auc_score(truth, chances, multi_class="ovr", average=None)
    assert [c["auc"] for c in figures["classes"].values()] == pytest.approx(areas)
    one_vs_rest = [np.trace(m) / 300 for m in sk.multilabel_confusion_matrix(truth, answers)]
    assert [c["accuracy"] for c in figures["classes"].values()] == pytest.approx(one_vs_rest)
    confusion = [list(row.values())[:4] for row in figures["confusion"].values()]
    assert confusion == sk.confusion_matrix(truth, answers).tolist()
    assert figures["accuracy"]["value"] == pytest.approx(report["accuracy"])
    assert figures["sensitivity"]["value"] == pytest.approx(sk.recall_score(truth < 3, answers < 3))
    assert figures["specificity"]["value"] == pytest.approx(report["no_tumor"]["recall"])
    right, stated = calibration_curve(
        truth == answers, chances.max(axis=1), n_bins=10, strategy="uniform"
    )
    counts = [b["count"] for b in figures["reliability"]]
    error = np.average(abs(right - stated), weights=counts)
    assert figures["calibration_error"] == pytest.approx(error)


def test_a_refusal_is_wrong_and_an_untyped_tumour_counts_only_for_detection():
    figures = slice_figures(
        [
            outcome("glioma", "glioma"),
            outcome("glioma", None),
            outcome("no_tumor", None),
            outcome("tumor", "pituitary"),
            outcome("tumor", "no_tumor"),
        ]
    )
    values = {name: figures[name]["value"] for name in ("accuracy", "sensitivity", "specificity")}
    assert values == pytest.approx({"accuracy": 1 / 3, "sensitivity": 2 / 4, "specificity": 0})
    assert figures["confident_miss"]["value"] == 1 / 4
    assert figures["confusion"]["glioma"]["refused"] == 1


def test_a_yes_no_set_is_not_judged_on_its_healthy_slices_alone():
    split = {"glioma": 0.4, "meningioma": 0.3, "pituitary": 0.2, "no_tumor": 0.1}
    found = outcome("tumor", "glioma", probabilities=split)
    figures = slice_figures(
        [found, outcome("tumor", "no_tumor"), *[outcome("no_tumor", "no_tumor")] * 2]
    )
    assert figures["accuracy"] is None
    assert figures["detection_accuracy"]["value"] == figures["ok_accuracy"]["value"] == 3 / 4
    assert figures["classes"]["no_tumor"]["precision"] == pytest.approx(2 / 3)
    assert figures["confusion"]["tumor"] == {"tumor": 1, "no_tumor": 1, "refused": 0}
    assert figures["calibration_error"] == pytest.approx(3.9 / 4 - 3 / 4)


def test_a_patient_counts_once_however_many_slices_they_have():
    many = [outcome("glioma", "glioma", "a")] * 8 + [outcome("glioma", "no_tumor", "a")]
    figures = slice_figures([*many, outcome("glioma", "meningioma", "b")])
    assert (figures["accuracy"]["value"], figures["patient_accuracy"]["value"]) == (0.8, 0.5)


def test_type_alone_each_type_and_the_sequence_are_scored():
    missed = {"glioma": 0.1, "meningioma": 0.3, "pituitary": 0, "no_tumor": 0.6}
    figures = slice_figures(
        [
            outcome("meningioma", "no_tumor", probabilities=missed, sequence="t2", named="t2"),
            outcome("meningioma", "meningioma", sequence="t1c", named="t1c"),
            outcome("meningioma", "glioma", sequence="t2", named="flair"),
            outcome("glioma", "glioma", sequence="t2"),
            outcome("tumor", "glioma", source="b"),
            outcome("tumor", "glioma", status="uncertain", source="b"),
        ]
    )
    assert figures["type_accuracy"]["value"] == 3 / 4
    assert figures["sequence_accuracy"]["value"] == 2 / 4
    assert figures["named"]["meningioma"]["value"] == 1 / 3
    assert figures["by_sequence"]["t1c"]["named"]["meningioma"]["value"] == 1
    assert figures["by_source"]["b"]["untyped_ok"]["value"] == 1 / 2


def test_classes_without_a_negative_have_no_sensitivity():
    grades = LabelSet(("HGG", "LGG"))
    figures = slice_figures([outcome(truth, "HGG", labels=grades) for truth in ("hgg", "LGG")])
    assert figures["accuracy"]["value"] == 1 / 2
    assert figures["sensitivity"] is figures["specificity"] is figures["confident_miss"] is None


def test_a_datasets_labels_are_put_in_the_models_words():
    assert truth_of("MS Lesion", FIVE_LABELS) == "ms_lesion"
    assert truth_of("no_tumor", FIVE_LABELS) == "healthy"
    assert truth_of("glioma", FIVE_LABELS) is truth_of("tumor", FIVE_LABELS) is None
    assert truth_of("glioma", LabelSet(("tumor", "no_tumor"), "no_tumor")) == "tumor"
