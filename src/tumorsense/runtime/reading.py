"""Running a model on slices."""

from collections.abc import Sequence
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


def read_slices(
    model: Model, slices: Sequence[NDArray[Any]], spacing: tuple[float, float]
) -> list[Reading]:
    """Read a batch of upright slices. Each network hands those that it doubts to the next."""
    readings: dict[int, Reading] = {}
    doubtful = list(range(len(slices)))
    for network, predictor in zip(model.spec.networks, model.predictors, strict=True):
        inputs = [prepare(slices[index], network.size, spacing) for index in doubtful]
        batch = predictor.run([prepared.image for prepared in inputs])
        for index, prepared, outputs in zip(doubtful, inputs, batch, strict=True):
            readings[index] = Reading(outputs, prepared.placement, not prepared.image.any())
        sureness = softmax([outputs.logits for outputs in batch]).max(axis=1)
        doubtful = [
            i for i, p in zip(doubtful, sureness, strict=True) if p < network.hands_over_below
        ]
        if not doubtful:
            break
    return list(readings.values())
