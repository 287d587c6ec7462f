"""Fitting probabilities and thresholds to scans that the network was not trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from tumorsense.core.labels import LABELS, NO_TUMOR, TUMOR_TYPES, UNTYPED
from tumorsense.models.spec import Calibration
from tumorsense.runtime.status import calibrated

FEWEST_FOR_THRESHOLDS = 100
"""With fewer scans, a 2% error rate cannot be told from none, so the thresholds stay."""

_OK_ACCURACY = 0.985  # Each aim has a margin, since thresholds flatter the data that chose them.
_OK_SHARE = 0.83
_CONFIDENT_MISSES = 0.007
_CANDIDATES = np.arange(70, 100) / 100
_PULL = 2.0  # Towards the earlier values, worth a few scans. It keeps a small set from extremes.


def fit_calibration(
    logits: NDArray[np.float64], labels: Sequence[str], earlier: Calibration
) -> Calibration:
    """Fit the scales by maximum likelihood, then the thresholds.

    Args:
        logits: Shape (scan, label), not calibrated.
        labels: The truth. An untyped tumour informs presence only.
        earlier: What stands where the data says little.
    """
    accepted = np.array(
        [[name in (TUMOR_TYPES if t == UNTYPED else (t,)) for name in LABELS] for t in labels]
    )
    has_tumor = np.array(labels) != NO_TUMOR
    # With one answer only, the best fit would be to always give that answer.
    free = np.array([0 < has_tumor.sum() < len(labels)] * 2 + [len({*labels} & {*TUMOR_TYPES}) > 1])
    start = np.array(
        [np.log(earlier.presence_scale), earlier.presence_bias, np.log(earlier.type_scale)]
    )

    def moved(step: NDArray[np.float64]) -> Calibration:
        scale, bias, types = (start + free * step).tolist()
        update = {
            "presence_scale": np.exp(scale),
            "presence_bias": bias,
            "type_scale": np.exp(types),
        }
        return earlier.model_copy(update={name: round(float(v), 9) for name, v in update.items()})

    def cost(step: NDArray[np.float64]) -> float:
        likelihood = (calibrated(logits, moved(step)) * accepted).sum(axis=1)
        return float(_PULL * step @ step - np.log(likelihood + 1e-9).sum())

    fitted = moved(minimize(cost, np.zeros(3), method="Powell", bounds=[(-4, 4)] * 3).x)
    if len(labels) < FEWEST_FOR_THRESHOLDS:
        return fitted
    return _with_thresholds(fitted, calibrated(logits, fitted), accepted, has_tumor)


def _with_thresholds(
    fitted: Calibration,
    probabilities: NDArray[np.float64],
    accepted: NDArray[np.bool_],
    has_tumor: NDArray[np.bool_],
) -> Calibration:
    """Answer `ok` as often as the error aims allow. Missing a tumour comes first."""
    answer, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    correct = accepted[np.arange(len(answer)), answer]
    clears = answer == LABELS.index(NO_TUMOR)
    missed = confidence[clears & has_tumor]
    allowed = _CONFIDENT_MISSES * has_tumor.sum()
    lowest = _CANDIDATES[0] if has_tumor.any() else fitted.clear_confidence
    safe = [t for t in _CANDIDATES if t >= lowest and (missed >= t).sum() <= allowed]
    least_clear = safe[0] if safe else _CANDIDATES[-1]
    chosen = None
    for threshold in _CANDIDATES:
        clear = max(threshold, least_clear)
        ok = confidence >= np.where(clears, clear, threshold)
        accuracy = correct[ok].mean() if ok.any() else 1.0
        # A good model trades its last errors for answers. A poor one must say that it is unsure.
        if chosen and ok.mean() < _OK_SHARE and chosen[2] >= 0.95:
            break
        chosen = float(threshold), float(clear), accuracy
        if accuracy >= _OK_ACCURACY:
            break
    assert chosen is not None
    return fitted.model_copy(update={"tumor_confidence": chosen[0], "clear_confidence": chosen[1]})
