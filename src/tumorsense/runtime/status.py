"""From logits to probabilities, a label and a status."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tumorsense.core.analysis import Status
from tumorsense.core.labels import LABELS, NO_TUMOR
from tumorsense.core.wording import either
from tumorsense.models.spec import Calibration

_PLAUSIBLE_SHARE = 0.95


class Verdict(NamedTuple):
    """The fields of an Analysis that follow from the logits."""

    status: Status
    label: str
    probabilities: dict[str, float]
    plausible: tuple[str, ...]
    reason: str | None


def tumor_log_odds(logits: ArrayLike) -> NDArray[np.float64]:
    """Return the uncalibrated log-odds of any tumour, from logits whose last axis is LABELS."""
    values = np.asarray(logits, np.float64)
    return np.asarray(np.logaddexp.reduce(values[..., :-1], axis=-1) - values[..., -1])


def calibrated(logits: ArrayLike, calibration: Calibration) -> NDArray[np.float64]:
    """Return probabilities. Presence and type are scaled apart, since they err differently."""
    odds = calibration.presence_scale * tumor_log_odds(logits) + calibration.presence_bias
    present = np.exp(-np.logaddexp(0, -odds))[..., None]
    types = calibration.type_scale * np.asarray(logits, np.float64)[..., :-1]
    types = np.exp(types - np.logaddexp.reduce(types, axis=-1, keepdims=True))
    return np.concatenate([present * types, 1 - present], axis=-1)


def decide(logits: ArrayLike, calibration: Calibration) -> Verdict:
    """Name the most probable label, and say whether it is probable enough."""
    probabilities = dict(zip(LABELS, calibrated(logits, calibration).tolist(), strict=True))
    ranked = sorted(LABELS, key=lambda label: -probabilities[label])
    label = ranked[0]
    needed = calibration.clear_confidence if label == NO_TUMOR else calibration.tumor_confidence
    if probabilities[label] >= needed:
        return Verdict("ok", label, probabilities, (label,), None)
    covered = np.cumsum([probabilities[label] for label in ranked])
    plausible = tuple(ranked[: max(2, int(np.searchsorted(covered, _PLAUSIBLE_SHARE)) + 1)])
    doubt = "whether there is a tumour" if NO_TUMOR in plausible else "which type the tumour is"
    reason = f"The model is not sure {doubt}. It could be {either(plausible)}."
    return Verdict("uncertain", label, probabilities, plausible, reason)
