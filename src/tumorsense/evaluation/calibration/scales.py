"""The scales that turn logits into probabilities."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from tumorsense.evaluation.calibration.weights import patient_weights
from tumorsense.evaluation.outcomes import Outcome, count_patients
from tumorsense.models.spec import Calibration
from tumorsense.runtime.status import calibrated

# The pull towards the start is firm for small steps, and gives way to plain miscalibration.
_PULL, _SMALL_STEP = 2.0, 0.5
# The share of labels taken to be random, so that wrong ones cannot make every answer timid.
_RANDOM, _RANDOM_IF_NOISY = 0.01, 0.2
_PREVALENCE = 0.5, 0.7
_FEWEST_OF_A_KIND = 3


def fit_scales(
    outcomes: Sequence[Outcome], start: Calibration, noisy: Collection[str] = ()
) -> Calibration:
    """Fit by maximum likelihood, shrunk towards the start. Untyped tumours inform presence only."""
    labels = outcomes[0].labels
    patients = [count_patients(o for o in outcomes if o.truth == key) for key in labels.types]
    both = min(count_patients(o for o in outcomes if o.has_tumor == has) for has in (True, False))
    # With one answer only, the best fit would be to always give that answer.
    types = sum(count >= _FEWEST_OF_A_KIND for count in patients) > 1
    free = np.array([both >= _FEWEST_OF_A_KIND] * 2 + [types])
    # A patient's slices say more than one scan would, and less than as many patients.
    weights = likelihood_weights(outcomes) * (len(outcomes) / count_patients(outcomes)) ** 0.5
    losses = log_losses(outcomes, noisy)

    def moved(step: NDArray[np.float64]) -> Calibration:
        scale, bias, types = free * step
        update = {
            "presence_scale": start.presence_scale * np.exp(scale),
            "presence_bias": start.presence_bias + bias,
            "type_scale": start.type_scale * np.exp(types),
        }
        return start.model_copy(update={name: round(float(v), 9) for name, v in update.items()})

    def cost(step: NDArray[np.float64]) -> float:
        pull = _PULL * np.log1p((step / _SMALL_STEP) ** 2).sum()
        return float(pull + weights @ losses(moved(step)))

    return moved(minimize(cost, np.zeros(3), method="Powell", bounds=[(-4, 4)] * 3).x)


def log_losses(
    outcomes: Sequence[Outcome], noisy: Collection[str] = ()
) -> Callable[[Calibration], NDArray[np.float64]]:
    """Return a function that gives each outcome's log loss under a calibration."""
    labels = outcomes[0].labels
    logits = np.array([o.evidence.logits for o in outcomes])
    right = np.array(
        [
            [key == o.truth if o.typed else key in labels.types for key in labels.keys]
            for o in outcomes
        ]
    )
    random = np.array([[_RANDOM_IF_NOISY if o.row.source in noisy else _RANDOM] for o in outcomes])

    def losses(calibration: Calibration) -> NDArray[np.float64]:
        chances = (1 - random) * calibrated(logits, calibration, labels)
        chances += random / len(labels.keys)
        return np.asarray(-np.log((chances * right).sum(axis=1)))

    return losses


def likelihood_weights(outcomes: Sequence[Outcome]) -> NDArray[np.float64]:
    """Return patient weights under which tumours are neither rare nor nearly everything.

    How a set was collected must not teach the model that tumours are unlikely. The commoner side
    is weighted down, so the weights also say how little a lopsided set shows.
    """
    weights = patient_weights(outcomes)
    tumors = np.array([o.has_tumor for o in outcomes])
    if tumors.all() or not tumors.any():
        return weights
    odds = weights[tumors].sum() / weights[~tumors].sum()
    least, most = (share / (1 - share) for share in _PREVALENCE)
    factor = min(max(odds, least), most) / odds
    return np.asarray(weights * np.where(tumors, min(factor, 1), min(1 / factor, 1)))
