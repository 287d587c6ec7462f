import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from tumorsense.models.spec import Calibration
from tumorsense.runtime.status import calibrated, decide

logits = st.lists(st.floats(-800, 800), min_size=4, max_size=4)


@given(logits)
def test_without_calibration_the_probabilities_are_the_softmax(values):
    np.testing.assert_allclose(calibrated(values, Calibration()), softmax(values), atol=1e-9)


@given(logits, st.floats(0.1, 5), st.floats(-3, 3))
def test_the_label_is_the_most_probable_of_probabilities_that_sum_to_one(values, scale, bias):
    verdict = decide(
        values, Calibration(presence_scale=scale, presence_bias=bias, type_scale=scale)
    )
    assert sum(verdict.probabilities.values()) == pytest.approx(1)
    assert verdict.probabilities[verdict.label] == max(verdict.probabilities.values())
    assert (verdict.reason is None) == (verdict.status == "ok")


def test_an_uncertain_answer_names_what_remains_plausible():
    verdict = decide(np.log([0.55, 0.43, 0.01, 0.01]), Calibration())
    assert (verdict.status, verdict.plausible) == ("uncertain", ("glioma", "meningioma"))
    assert "glioma or meningioma" in verdict.reason


def test_clearing_a_scan_has_its_own_threshold():
    strict = Calibration(tumor_confidence=0.8, clear_confidence=0.95)
    assert decide(np.log([0.9, 0.03, 0.03, 0.04]), strict).status == "ok"
    assert decide(np.log([0.04, 0.03, 0.03, 0.9]), strict).status == "uncertain"
