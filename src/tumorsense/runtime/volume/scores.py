"""The numbers that sum up a volume's evidence: its logits, and a score for each slice."""

import numpy as np
from scipy.special import expit, log_softmax

from tumorsense.core.labels import LabelSet
from tumorsense.models.spec import Calibration
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.explain import Mask, Values
from tumorsense.runtime.status import presence, tumor_log_odds
from tumorsense.runtime.volume.sampling import Sample


def study_logits(
    sample: Sample, support: Values, mass: Mask, labels: LabelSet
) -> tuple[float, ...]:
    """Return one logit for each label.

    Presence is the strongest support anywhere. The type is a mean over the slices of every plane,
    each weighted by how much of the mass it cuts and by how surely it saw a tumour.
    """
    readings = sample.readings
    logits = np.array([r.outputs.logits for own in readings.values() for r in own.values()])
    cut = [mass.take(cell, axis).sum() for axis, own in readings.items() for cell in own]
    weights = expit(tumor_log_odds(logits, labels)) * cut + 1e-9
    types = log_softmax(np.average(logits[:, : len(labels.types)], axis=0, weights=weights))
    return (*(types + support.max()).tolist(), 0.0) if labels.negative else tuple(types.tolist())


def slice_scores(head: Head, support: Values, calibration: Calibration) -> tuple[float, ...]:
    """Return the probability of tumour that each stored slice's fused evidence would give."""
    axis = head.upright.order.index(0)
    present = presence(support.max(axis=tuple({0, 1, 2} - {axis})), calibration)
    scores = np.interp(range(head.pixels.shape[axis]), head.grid[axis], present, left=0, right=0)
    return tuple(scores[:: -1 if axis in head.upright.flips else 1].tolist())
