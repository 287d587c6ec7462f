import pytest

from tests.builders.outcomes import outcome
from tumorsense.core.labels import LabelSet
from tumorsense.evaluation.comparison import compare
from tumorsense.evaluation.outcomes import Evaluation


def answers(name, given, patients=None, truth="glioma", status="ok", **fields):
    outcomes = [
        outcome(truth, label, f"p{at % (patients or len(given))}", status, path=str(at), **fields)
        for at, label in enumerate(given)
    ]
    return Evaluation(outcomes, model=name)


WEAK, STRONG = ["pituitary"] * 12 + ["glioma"] * 28, ["glioma"] * 39 + ["pituitary"]


def test_the_better_model_is_named_whichever_comes_first():
    weak, strong = answers("weak", WEAK), answers("strong", STRONG)
    comparison = compare(weak, strong)
    assert comparison.sentence.startswith("B (strong) is more accurate than A (weak)")
    assert compare(strong, weak).sentence.startswith("A (strong) is more accurate than B (weak)")
    accuracy, test = comparison.figures["differences"]["accuracy"], comparison.figures["mcnemar"]
    assert (accuracy["a"], accuracy["b"], accuracy["value"]) == (28 / 40, 39 / 40, 11 / 40)
    assert (test["only_a"], test["only_b"], test["p"]) == pytest.approx((1, 12, 28 / 2**13))
    assert len(comparison.differing) == 13


@pytest.mark.parametrize(("other", "patients"), [(WEAK, 40), (STRONG, 3)])
def test_the_same_answers_or_a_few_patients_show_no_difference(other, patients):
    comparison = compare(answers("a", WEAK, patients), answers("b", other, patients))
    assert "no clear difference" in comparison.sentence
    interval = comparison.figures["differences"]["accuracy"]
    assert ("could be chance" in comparison.sentence) == (interval["low"] > 0)


def test_a_more_accurate_model_that_clears_more_tumours_is_not_simply_better():
    careful = answers("a", ["pituitary"] * 40, status="uncertain")
    bold = answers("b", ["glioma"] * 30 + ["no_tumor"] * 10)
    assert "but it clears more tumours" in compare(careful, bold).sentence


def test_only_scans_that_are_clean_for_both_are_compared():
    a, b = answers("a", WEAK), answers("b", STRONG)
    b.left_out.update({o.row: "trained" for o in b.outcomes[:12]})
    assert compare(a, b).figures["mcnemar"]["only_b"] == 0
    a.left_out.update({o.row: "calibrated" for o in a.outcomes[12:]})
    assert "prove nothing" in compare(a, b).sentence


def test_a_label_that_one_model_cannot_give_is_wrong_for_it():
    own = LabelSet(("metastasis", "glioma"))
    a = answers("a", ["glioma"] * 10, truth="metastasis")
    b = answers("b", ["metastasis"] * 10, truth="metastasis", labels=own)
    assert compare(a, b).figures["differences"]["accuracy"]["value"] == 1
