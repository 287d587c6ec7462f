import numpy as np
import pytest

from tumorsense.core.labels import LABELS
from tumorsense.evaluation.calibration import fit_calibration
from tumorsense.models.spec import Calibration
from tumorsense.runtime.status import calibrated, decide

TRUE = Calibration(presence_scale=0.5, presence_bias=-1.0, type_scale=2.0)


def draw(count, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 8, (count, 4))
    return logits, [str(rng.choice(LABELS, p=p)) for p in calibrated(logits, TRUE)]


def test_known_scales_are_recovered_and_ok_answers_hold_on_new_scans():
    fitted = fit_calibration(*draw(3000, 0), Calibration())
    scales = fitted.presence_scale, fitted.presence_bias, fitted.type_scale
    assert scales == pytest.approx((0.5, -1.0, 2.0), rel=0.2)
    verdicts = [(decide(row, fitted), truth) for row, truth in zip(*draw(1000, 1), strict=True)]
    assert np.mean([v.label == truth for v, truth in verdicts if v.status == "ok"]) > 0.94
    assert any(v.status == "uncertain" for v, _ in verdicts)


@pytest.mark.parametrize("label", ["glioma", "no_tumor"])
def test_a_set_with_one_label_does_not_teach_the_model_to_always_give_it(label):
    fitted = fit_calibration(draw(200, 2)[0], [label] * 200, TRUE)
    assert (fitted.presence_scale, fitted.presence_bias, fitted.type_scale) == (0.5, -1.0, 2.0)


def test_a_few_scans_leave_the_thresholds_alone():
    earlier = Calibration(tumor_confidence=0.77, clear_confidence=0.93)
    fitted = fit_calibration(*draw(30, 3), earlier)
    assert (fitted.tumor_confidence, fitted.clear_confidence) == (0.77, 0.93)
