"""The numbers that sum up a volume's evidence: its logits, and a score for each slice."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax

from tumorsense.runtime.status import calibrated, tumor_log_odds
from tumorsense.runtime.volume.fusion import Fused
from tumorsense.runtime.volume.sampling import Survey


def study_logits(survey: Survey, fused: Fused, inside: NDArray[np.bool_]) -> tuple[float, ...]:
    """Return one logit for each of LABELS.

    Presence is the strongest support anywhere. The type is a mean over the slices of every plane,
    each weighted by how much of the lesions it cuts and by how surely it saw a tumour.
    """
    logits = np.array([r.raw.logits for own in survey.readings.values() for r in own.values()])
    cut = [inside.take(cell, axis).sum() for axis, own in survey.readings.items() for cell in own]
    weights = expit(tumor_log_odds(logits)) * cut + 1e-9
    types = log_softmax(np.average(logits[:, :-1], axis=0, weights=weights))
    return (*(types + fused.support.max()).tolist(), 0.0)


def slice_scores(survey: Survey, fused: Fused) -> tuple[float, ...]:
    """Return the probability of tumour that each stored slice's fused evidence would give."""
    head = survey.head
    axis = head.upright.order.index(0)
    peaks = fused.support.max(axis=tuple({0, 1, 2} - {axis}))
    logits = np.stack([peaks, np.zeros_like(peaks)], axis=1)
    present = calibrated(logits, survey.model.spec.study_calibration)[:, 0]
    scores = np.interp(range(head.pixels.shape[axis]), head.grid[axis], present, left=0, right=0)
    return tuple(scores[:: -1 if axis in head.upright.flips else 1].tolist())
