import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from tumorsense.evaluation.statistics import (
    bland_altman,
    count_with_interval,
    icc,
    mcnemar,
    mean_with_interval,
    paired_difference,
)


def test_many_slices_of_one_patient_are_not_certainty():
    figure = mean_with_interval([("a", index < 45) for index in range(50)])
    assert figure["low"] < 0.05 < 0.99 < figure["high"]


def test_errors_that_cluster_by_patient_widen_the_interval():
    values = [index >= 40 for index in range(200)]
    clustered = mean_with_interval([(index // 20, value) for index, value in enumerate(values)])
    scattered = mean_with_interval(list(enumerate(values)))
    assert scattered["high"] - scattered["low"] == pytest.approx(0.11, abs=0.015)
    assert clustered["high"] - clustered["low"] > 0.35


def test_no_errors_in_a_few_patients_is_not_certainty():
    figure = mean_with_interval([(index // 10, True) for index in range(50)])
    assert (figure["low"], figure["high"]) == pytest.approx(tuple(binomtest(5, 5).proportion_ci()))


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_counts_get_the_exact_binomial_interval(flags):
    figure = count_with_interval(flags)
    expected = binomtest(sum(flags), len(flags)).proportion_ci()
    assert (figure["low"], figure["high"]) == pytest.approx(tuple(expected))


@given(st.lists(st.tuples(st.integers(0, 6), st.sampled_from([-1, 0, 1])), min_size=1, max_size=30))
def test_swapping_the_models_mirrors_the_difference(gains):
    losses = [(patient, -gain) for patient, gain in gains]
    one, other = paired_difference(gains), paired_difference(losses)
    assert -1 <= one["low"] < one["high"] <= 1
    assert (one["value"], one["low"]) == pytest.approx((-other["value"], -other["high"]))
    assert mcnemar(gains)["p"] == pytest.approx(mcnemar(losses)["p"])


def test_mcnemar_is_exact_and_counts_a_patient_once():
    gains = [1] * 9 + [-1] + [0] * 20
    apart = mcnemar(list(enumerate(gains)))
    assert apart == pytest.approx(
        {"only_a": 1, "only_b": 9, "p": 22 / 1024, "p_by_patient": 22 / 1024}
    )
    assert mcnemar([("one", gain) for gain in gains])["p_by_patient"] == 1


def test_icc_matches_shrout_and_fleiss_and_punishes_a_constant_offset():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(table) == pytest.approx(0.29, abs=0.005)
    assert icc([[1, 1], [2, 2], [3, 3]]) == pytest.approx(1)
    assert icc([[1, 2], [2, 3], [3, 4]]) == pytest.approx(2 / 3)
    assert icc([[5, 5], [5, 5]]) is None


def test_limits_of_agreement_match_bland_and_altmans_peak_flows():
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    expected = {"bias": -2.1, "low": -2.1 - 1.96 * 38.8, "high": -2.1 + 1.96 * 38.8}
    assert bland_altman(mini, large) == pytest.approx(expected, abs=0.1)
