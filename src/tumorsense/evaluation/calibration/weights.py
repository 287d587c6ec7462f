"""How much each scan counts, so that neither a long stack nor a large source drowns the rest."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tumorsense.evaluation.outcomes import Outcome, count_patients


def patient_weights(outcomes: Sequence[Outcome]) -> NDArray[np.float64]:
    """Return weights that add up to the number of patients.

    A patient's scans share one weight, and a source counts by the square root of its patients.
    A source's answers from a model that left it out count as a source of their own.
    """
    keys = [((o.row.source, o.source_left_out), o.patient) for o in outcomes]
    scans = Counter(keys)
    patients = Counter(source for source, _ in scans)
    weights = np.array([1 / scans[key] / patients[key[0]] ** 0.5 for key in keys])
    return np.asarray(weights * count_patients(outcomes) / (weights.sum() or 1))


def weighted_share(outcomes: Sequence[Outcome], flags: Sequence[bool]) -> float:
    """Return the weight of the flagged outcomes, as a share of all."""
    return float(np.average(flags, weights=patient_weights(outcomes)))
