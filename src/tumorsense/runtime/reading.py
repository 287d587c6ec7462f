"""Running a model on slices."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tumorsense.models.predictor import Model, Outputs
from tumorsense.preprocess.slices import Placement, prepare
from tumorsense.runtime.status import softmax


@dataclass(frozen=True, eq=False)
class Reading:
    """What a network saw in one slice, with the way back to the slice's grid."""

    outputs: Outputs
    placement: Placement
    blank: bool


def read_slice(model: Model, pixels: NDArray[Any], spacing: tuple[float, float]) -> Reading:
    """Read an upright slice. A network that doubts it hands it on to the next."""
    for network, predictor in zip(model.spec.networks, model.predictors, strict=True):
        prepared = prepare(pixels, network.size, spacing)
        (outputs,) = predictor.run([prepared.image])
        if softmax(outputs.logits).max() >= network.hands_over_below:
            break
    return Reading(outputs, prepared.placement, blank=not prepared.image.any())
