"""On which sequences a type may be `ok`, and how probable it must then be.

Every function here takes outcomes that were decided with no thresholds, so `ok` says that nothing
but the threshold stands in the way.
"""

from collections.abc import Collection, Sequence
from statistics import mean

import numpy as np

from tumorsense.evaluation.calibration.aims import by_aim, lowest, share_above, shrunk
from tumorsense.evaluation.calibration.weights import weighted_share
from tumorsense.evaluation.outcomes import Outcome, count_patients, grouped

FEWEST_OF_A_TYPE = 15
"""The patients that two types each need before a sequence can be judged."""

_COMMONEST = 0.8  # Above this share of patients, naming the commonest type would do.
_CONFIDENT, _RIGHT = 0.9, 0.9
_CONFIDENT_ELSEWHERE, _RIGHT_ELSEWHERE = 0.7, 0.65  # Few and noisy, so only a plain failure counts.
_FEWEST_ANSWERS = 5


def types_proven(outcomes: Sequence[Outcome]) -> bool | None:
    """Say whether one sequence's outcomes show that its types can be told. None if too few.

    Confident answers must be right with each type counted equally. A source can give its types
    away, so the sources that were left out of training must not say otherwise.
    """
    types = _by_type(outcomes)
    patients = {name: count_patients(own) for name, own in types.items()}
    common = [name for name, count in patients.items() if count >= FEWEST_OF_A_TYPE]
    if len(common) < 2 or max(patients.values()) > _COMMONEST * sum(patients.values()):
        return None
    right = _right_above(_CONFIDENT, outcomes)
    elsewhere = _right_above(_CONFIDENT_ELSEWHERE, [o for o in outcomes if o.source_left_out])
    judged = [right[name] for name in common if name in right]
    return (
        len(judged) > 1
        and mean(judged) >= _RIGHT
        and (len(elsewhere) < 2 or mean(elsewhere.values()) >= _RIGHT_ELSEWHERE)
    )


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
        scarce.append(np.append(kept[1:], 0) < aim.kept)
    enough = np.all(met, axis=0) | (tolerable[0] & np.any(scarce, axis=0))
    return shrunk(lowest(enough), start, answers)


def _by_type(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    return grouped([o for o in outcomes if o.typed and o.has_tumor], lambda o: o.truth or "")


def _right_above(confidence: float, outcomes: Sequence[Outcome]) -> dict[str, float]:
    confident = [o for o in outcomes if o.ok and o.found and o.confidence >= confidence]
    return {
        name: weighted_share(own, [o.correct for o in own])
        for name, own in _by_type(confident).items()
        if count_patients(own) >= _FEWEST_ANSWERS
    }
