import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders.outcomes import SPEC, drawn
from tumorsense.core.labels import LabelSet
from tumorsense.evaluation.calibration.check import cross_check
from tumorsense.evaluation.calibration.fit import fit_new, refit
from tumorsense.evaluation.calibration.weights import patient_weights
from tumorsense.models.spec import Calibration


def even(each):
    return {"glioma": each, "meningioma": each, "pituitary": each, "no_tumor": 3 * each}


def share(outcomes, spec, measure):
    return np.mean([measure(o.under(spec)) for o in outcomes])


def cleared(outcome):
    return outcome.cleared


def test_known_scales_are_recovered_and_the_aims_hold_on_new_patients():
    skill = {"detects": 3.5, "tells": 3, "gain": 3}
    spec = fit_new(SPEC, drawn(even(200), **skill))
    scales = spec.calibration.presence_scale, spec.calibration.type_scale
    assert scales == pytest.approx((1 / 3, 1 / 3), rel=0.3)
    new = [o.under(spec) for o in drawn(even(200), seed=1, **skill)]
    assert np.mean([o.correct for o in new if o.ok]) > 0.975
    assert 0.75 < np.mean([o.ok for o in new]) < 1
    assert np.mean([o.cleared for o in new if o.has_tumor]) < 0.02


def test_a_type_is_proven_only_where_several_types_are_told_apart():
    spec = fit_new(
        SPEC,
        [
            *drawn(even(30), "t1c"),
            *drawn({"glioma": 200, "meningioma": 16, "no_tumor": 50}, "flair", seed=1),
            *drawn({"glioma": 30, "meningioma": 30}, "t2", looks="glioma", seed=2),
            *drawn({"glioma": 2, "meningioma": 2}, "t1", slices=40, seed=3),
            *drawn(even(30), None, seed=4),
        ],
    )
    for calibration in (spec.calibration, spec.study_calibration):
        keys = (*spec.sequences, None)
        assert [key for key in keys if calibration.at(key).tumor_confidence] == ["t1c"]


def test_a_sequence_with_few_tumours_gets_the_bar_that_the_rest_need():
    calibration = fit_new(SPEC, drawn(even(60), detects=2)).calibration
    assert calibration.at("t2").clear_confidence > 0.9


def test_a_left_out_source_can_disprove_a_type_unless_it_is_noisy():
    known = drawn(even(150), "t2")
    outside = {"looks": "glioma", "source": "b", "source_left_out": True}
    elsewhere = drawn({"glioma": 8, "meningioma": 8}, "t2", **outside)
    assert fit_new(SPEC, known).calibration.at("t2").tumor_confidence
    assert fit_new(SPEC, known + elsewhere).calibration.at("t2").tumor_confidence is None
    assert fit_new(SPEC, known + elsewhere, noisy={"b"}).calibration.at("t2").tumor_confidence


def test_a_model_that_names_no_sequence_or_no_negative_can_still_be_proven():
    spec = SPEC.model_copy(update={"labels": LabelSet(("0", "1"))})
    outcomes = drawn({"0": 30, "1": 30}, None, spec=spec)
    assert share(outcomes, fit_new(spec, outcomes), lambda o: o.ok) > 0.9


def test_the_bar_rises_on_the_sequence_that_hides_tumours():
    mixed = {"glioma": 90, "no_tumor": 90}
    faint = drawn(mixed, "t1", detects=2, gain=4, slices=4, seed=1)
    plain = drawn(mixed, "flair", detects=5, gain=0.5, slices=4)
    spec = fit_new(SPEC, faint + plain)
    bars = [spec.calibration.at(key).clear_confidence for key in ("flair", "t1")]
    assert bars[0] < bars[1]
    assert share([o for o in faint if o.has_tumor], spec, cleared) < 0.035
    assert share([o for o in plain if not o.has_tumor], spec, cleared) > 0.7


def test_a_small_left_out_source_is_not_drowned_by_thousands_of_slices():
    large = drawn({"glioma": 60, "no_tumor": 60}, slices=20, detects=5)
    small = drawn(even(25), detects=2.5, gain=3, source="b", source_left_out=True)
    assert patient_weights(large + small)[len(large) :].sum() > (120 + 150) / 2
    tumors = [o for o in small if o.has_tumor]
    assert share(tumors, fit_new(SPEC, large), cleared) > 0.05
    assert share(tumors, fit_new(SPEC, large + small), cleared) < 0.03


def test_slices_that_do_not_show_their_lesion_do_not_stop_all_clearing():
    unseen = drawn({"glioma": 12}, looks="no_tumor", detects=3, source="b", seed=5)
    outcomes = drawn(even(50), detects=3, source="b") + unseen
    healthy = [o for o in outcomes if not o.has_tumor]
    strict, noisy = (share(healthy, fit_new(SPEC, outcomes, n), cleared) for n in ((), {"b"}))
    assert strict + 0.1 < noisy


@pytest.mark.parametrize("label", ["glioma", "no_tumor"])
def test_a_set_with_one_label_does_not_teach_the_model_to_always_give_it(label):
    fitted = refit(SPEC, drawn({label: 200}, detects=1, tells=1), "slices").calibration
    assert (fitted.presence_scale, fitted.presence_bias, fitted.type_scale) == (1, 0, 1)


@settings(max_examples=15)
@given(st.integers(0, 98), st.sampled_from([0.3, 1, 3]), st.integers(0, 99))
def test_without_enough_tumour_patients_no_new_scan_is_cleared(tumors, gain, seed):
    outcomes = drawn({"glioma": tumors, "no_tumor": 200}, gain=gain, seed=seed)
    spec = refit(SPEC, outcomes, "slices")
    assert spec.calibration.at("t1c").clear_confidence >= 0.9
    probes = drawn({"glioma": 100, "no_tumor": 100}, detects=2)
    assert not any(o.under(spec).cleared and not o.cleared for o in probes)


@pytest.mark.parametrize(("patients", "slices", "lower"), [(150, 1, True), (5, 60, False)])
def test_only_many_patients_lower_the_bar_for_clearing(patients, slices, lower):
    strict = SPEC.model_copy(update={"calibration": Calibration(clear_confidence=0.999)})
    outcomes = drawn({"glioma": patients, "no_tumor": patients}, slices=slices, detects=5)
    bar = refit(strict, outcomes, "slices").calibration.at("t1c").clear_confidence
    assert (bar < 0.999) == lower


def test_fewer_patients_move_the_scales_less():
    few, many = (
        refit(SPEC, drawn(even(each), detects=2.5, gain=0.25), "slices").calibration.presence_scale
        for each in (3, 100)
    )
    assert 1 < few < 0.7 * many


@pytest.mark.parametrize("gain", [0.15, 5])
def test_a_timid_or_overconfident_model_passes_the_check(gain):
    check = cross_check(SPEC, drawn(even(25), detects=3, tells=3, gain=gain), "slices")
    assert check.objection is None


def test_a_model_that_is_already_calibrated_is_left_alone():
    spec = fit_new(SPEC, drawn(even(300), detects=3, tells=3))
    outcomes = drawn(even(15), detects=3, tells=3, seed=1)
    assert "no better" in cross_check(spec, outcomes, "slices").objection


def test_noisy_labels_that_would_silence_the_model_are_named():
    swapped = drawn({"glioma": 15, "pituitary": 10}, looks="no_tumor", seed=1)
    swapped += drawn({"no_tumor": 25}, looks="meningioma", seed=2)
    check = cross_check(SPEC, drawn(even(25)) + swapped, "slices")
    assert "cannot support the thresholds" in check.objection


def test_studies_have_their_own_calibration():
    outcomes = drawn(even(20), detects=3, gain=0.2, study=True)
    assert "there are 0" in cross_check(SPEC, outcomes, "slices").objection
    spec = refit(SPEC, outcomes, "studies")
    assert spec.calibration == SPEC.calibration
    assert spec.study_calibration.presence_scale > 2
