"""On which sequences a type may be `ok`, and how probable it must then be.

Every function here takes outcomes that were decided with no thresholds, so `ok` says that nothing
but the threshold stands in the way.
"""

from collections.abc import Collection, Sequence
from statistics import mean

import numpy as np

from tumorsense.evaluation.calibration.aims import CANDIDATES, by_aim, lowest, share_above, shrunk
from tumorsense.evaluation.calibration.weights import weighted_share
from tumorsense.evaluation.outcomes import Outcome, count_patients, grouped

FEWEST_OF_A_TYPE = 15
"""The patients that two types each need before a sequence can be judged."""

_COMMONEST = 0.8  # Above this share of patients, naming the commonest type would do.
_LEAST_SURE = 0.25  # This share of answers is left for the threshold to remove.
_PROVEN, _DISPROVEN = 0.8, 0.7
_FEWEST_ANSWERS = 5
_NEXT = np.append(CANDIDATES[1:], np.inf)


def types_proven(outcomes: Sequence[Outcome], noisy: Collection[str] = ()) -> bool | None:
    """Say whether one sequence's outcomes show that its types can be told. None if unclear.

    The surer answers must be right with each type counted equally. A source can give its types
    away, so those that were left out of training must not say otherwise, unless they are noisy.
    """
    types = _by_type(outcomes)
    patients = {name: count_patients(own) for name, own in types.items()}
    common = [name for name, count in patients.items() if count >= FEWEST_OF_A_TYPE]
    if len(common) < 2 or max(patients.values()) > _COMMONEST * sum(patients.values()):
        return None
    right = _right_when_sure(outcomes).values()
    left_out = [o for o in outcomes if o.source_left_out and o.row.source not in noisy]
    elsewhere = _right_when_sure(left_out).values()
    if len(right) < 2 or mean(right) < _DISPROVEN:
        return False
    if len(elsewhere) > 1 and mean(elsewhere) < _DISPROVEN:
        return False
    return True if mean(right) >= _PROVEN else None


def type_threshold(outcomes: Sequence[Outcome], start: float, noisy: Collection[str] = ()) -> float:
    """Return the lowest threshold that meets the aims. A false alarm is a wrong type.

    A good model trades its last errors for answers. A poor one must say that it is unsure.
    """
    answers = [o for o in outcomes if o.ok and o.found and o.typed]
    if not answers:
        return start
    met, tolerable, scarce = [], [], []
    for aim, own in by_aim(answers, noisy).items():
        kept = share_above(own, [True] * len(own))
        wrong = share_above(own, [not o.correct for o in own])
        met.append(wrong <= (1 - aim.right) * kept)
        tolerable.append(wrong <= (1 - aim.tolerable) * kept)
        right = np.array([o.confidence for o in own if o.correct])
        scarce.append(np.array([(right >= bar).sum() for bar in _NEXT]) < aim.kept * len(right))
    enough = np.all(met, axis=0) | (tolerable[0] & np.any(scarce, axis=0))
    return shrunk(lowest(enough), start, answers)


def _by_type(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    return grouped([o for o in outcomes if o.typed and o.has_tumor], lambda o: o.truth or "")


def _right_when_sure(outcomes: Sequence[Outcome]) -> dict[str, float]:
    answers = [o for o in outcomes if o.ok and o.found and o.typed and o.has_tumor]
    answers.sort(key=lambda o: o.confidence)
    return {
        name: weighted_share(own, [o.correct for o in own])
        for name, own in _by_type(answers[int(_LEAST_SURE * len(answers)) :]).items()
        if count_patients(own) >= _FEWEST_ANSWERS
    }
