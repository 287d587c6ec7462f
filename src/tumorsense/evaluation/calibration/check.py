"""Whether a new calibration is better than the old, on patients that it was not fitted on."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.datasets.splits import fold_numbers
from tumorsense.evaluation.calibration.aims import KNOWN_SOURCES
from tumorsense.evaluation.calibration.fit import FEWEST, FIELDS, refit, usable
from tumorsense.evaluation.calibration.scales import likelihood_weights, log_losses
from tumorsense.evaluation.outcomes import Outcome, count_patients
from tumorsense.models.spec import Spec

_FOLDS = 5
_RIGHT_ANSWERS_KEPT = 0.8
_PLENTY = 0.6  # An overconfident model may lose more, while this share of scans keeps a right one.
_SENSITIVITY_LOST = 0.02
_COST_OF_A_WRONG_OK = 5  # In right ones.


class Check(NamedTuple):
    """A refit of one kind of scan, tried out of fold.

    Attributes:
        before: The usable outcomes under the old calibration.
        after: The same, each under a calibration that was fitted without its patient.
        objection: Why the old calibration should stay. None if the new one is better.
    """

    before: list[Outcome]
    after: list[Outcome]
    objection: str | None


def cross_check(
    spec: Spec, outcomes: Sequence[Outcome], kind: str, noisy: Collection[str] = ()
) -> Check:
    """Try refitting the calibration of `slices` or `studies`, in folds by patient."""
    before = [o.under(spec) for o in usable(outcomes, kind)]
    patients = count_patients(before)
    if patients < FEWEST:
        few = f"it takes {FEWEST} patients who are new to the model, and there are {patients}"
        return Check(before, before, few)
    folds = fold_numbers([o.truth or "" for o in before], [o.patient for o in before], _FOLDS, 0)
    after, gains = list(before), np.zeros(len(before))
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        fitted = refit(spec, [before[at] for at in np.flatnonzero(folds != fold)], kind, noisy)
        losses = log_losses([before[at] for at in held], noisy)
        gains[held] = losses(getattr(spec, FIELDS[kind])) - losses(getattr(fitted, FIELDS[kind]))
        for at in held:
            after[at] = before[at].under(fitted)
    whole = refit(spec, before, kind, noisy)  # It moves further than any fold's fit.
    harm = _harm(before, after) or _harm(before, [o.under(whole) for o in before])
    return Check(before, after, harm or _no_gain(before, after, gains))


def _harm(before: Sequence[Outcome], after: Sequence[Outcome]) -> str | None:
    old, new = (sum(o.ok and o.correct for o in each) for each in (before, after))
    if new < min(_RIGHT_ANSWERS_KEPT * old, _PLENTY * len(before)):
        return (
            f"these labels cannot support the thresholds: right ok answers would fall from "
            f"{old:,} to {new:,} of {len(before):,}. Check the labels, or fine-tune the model"
        )
    tumors = sum(o.has_tumor for o in before)
    old, new = (sum(o.has_tumor and o.found for o in each) for each in (before, after))
    if old - new > max(1, _SENSITIVITY_LOST * tumors):
        return f"the tumours found would fall from {old:,} to {new:,} of {tumors:,}"
    old, new = (sum(o.has_tumor and o.cleared for o in each) for each in (before, after))
    if new > max(old, KNOWN_SOURCES.cleared * tumors):
        return f"the tumours cleared would rise from {old:,} to {new:,} of {tumors:,}"
    return None


def _no_gain(
    before: Sequence[Outcome], after: Sequence[Outcome], gains: NDArray[np.float64]
) -> str | None:
    """The probabilities or the `ok` answers must be better, and neither worse."""
    weights = likelihood_weights(before)
    patients = np.unique([o.patient for o in before], return_inverse=True)[1]
    worth = np.array([_worth(new) - _worth(old) for old, new in zip(before, after, strict=True)])
    signs = []
    for gain in (gains, worth):
        totals = np.bincount(patients, weights * gain)
        error = totals.std(ddof=1) / len(totals) ** 0.5
        signs.append(np.sign(totals.mean()) if abs(totals.mean()) > error + 1e-9 else 0)
    if max(signs) > 0 and min(signs) >= 0:
        return None
    return "on patients that it was not fitted on, the new calibration is no better"


def _worth(outcome: Outcome) -> int:
    return outcome.ok * (1 if outcome.correct else -_COST_OF_A_WRONG_OK)
