"""What thresholds aim for, and how far a small set may move them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from tumorsense.evaluation.calibration.weights import patient_weights
from tumorsense.evaluation.outcomes import Outcome, count_patients

CANDIDATES = np.concatenate(
    [np.arange(70, 99) / 100, np.arange(990, 1000) / 1000, [0.9995, 0.9999, 0.99999]]
)
"""The thresholds to choose from."""

_PRIOR_PATIENTS = 10


class Aim(NamedTuple):
    """Shares to reach on one kind of held-out scans.

    Attributes:
        cleared: The most tumours that may be cleared.
        right: The `ok` types that should be right.
        kept: The right types that should stay `ok`, by scan. For them, accuracy may fall short.
        tolerable: How far short.
    """

    cleared: float
    right: float
    kept: float
    tolerable: float


KNOWN_SOURCES = Aim(cleared=0.01, right=0.98, kept=0.82, tolerable=0.9)
ELSEWHERE = Aim(cleared=0.02, right=0.93, kept=0.5, tolerable=0.85)
"""For a source that was left out of training, or whose labels are noisy."""


def by_aim(outcomes: Sequence[Outcome], noisy: Collection[str]) -> dict[Aim, list[Outcome]]:
    """Split the outcomes by the aim that they must meet. Known sources come first."""
    groups: dict[Aim, list[Outcome]] = {KNOWN_SOURCES: [], ELSEWHERE: []}
    for o in outcomes:
        groups[ELSEWHERE if o.source_left_out or o.row.source in noisy else KNOWN_SOURCES].append(o)
    return {aim: own for aim, own in groups.items() if own}


def share_above(outcomes: Sequence[Outcome], flags: Sequence[bool]) -> NDArray[np.float64]:
    """Return, for each of CANDIDATES, the weighted share that is flagged and that confident."""
    weights = patient_weights(outcomes)
    confident = np.array([o.confidence for o in outcomes]) >= CANDIDATES[:, None]
    return np.asarray(confident @ (weights * flags) / weights.sum())


def lowest(enough: NDArray[np.bool_]) -> float:
    """Return the lowest of CANDIDATES that is enough, or else the highest."""
    return float(CANDIDATES[enough.argmax() if enough.any() else -1])


def shrunk(fitted: float, start: float, outcomes: Sequence[Outcome]) -> float:
    """Move from the start towards a fitted threshold, further the more patients it rests on."""
    patients = count_patients(outcomes)
    ends = logit(np.clip([fitted, start], 1e-9, 1 - 1e-9))
    return round(float(expit(np.average(ends, weights=[patients, _PRIOR_PATIENTS]))), 9)
