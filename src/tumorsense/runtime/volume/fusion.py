"""One map of tumour evidence from many slices.

A false alarm is usually an accident of one cut, and a tumour is there however it is cut. So the
planes are averaged, and a place counts only as far as the next slice supports it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from tumorsense.core.labels import LabelSet
from tumorsense.runtime.explain import Mask, Values
from tumorsense.runtime.reading import Reading
from tumorsense.runtime.status import tumor_log_odds
from tumorsense.runtime.volume.sampling import Box, Sampler

FLOOR = -6.0
"""No slice counts for lower log-odds, so that none can veto the rest."""

NEIGHBOURS = np.ones((3, 3, 3), bool)

_UNREAD = -4.0  # What a plane counts for where it was not read.
_WORTH_A_LOOK = 0.0
_MOST_FINDINGS = 32
_APART_MM = 4.0  # Closer slices are near copies, and confirm nothing.
# The strongest of so many places is high by chance, and more so with no other plane to check it.
_BY_CHANCE, _BY_CHANCE_ALONE = 1.0, 2.0
_HARD_TO_DISMISS = 4.5
_CERTAIN = 100.0


@dataclass(frozen=True, eq=False)
class Fused:
    """Log-odds of tumour on the head's grid.

    Attributes:
        odds: The mean over planes.
        support: The same, lowered for chance and where neither neighbouring slice agrees.
        disputed: Whether a slice of the main plane shows a tumour, whatever the rest show.
    """

    odds: Values
    support: Values
    disputed: bool

    @property
    def peak(self) -> tuple[int, ...]:
        """The cell with the most support."""
        return strongest(self.support)


def fuse(sampler: Sampler) -> Fused:
    """Examine the findings of a finished sweep, strongest first, and combine all that was read."""
    main, *others = sampler.axes
    gather, draw = sampler.sample.gather, partial(_odds, labels=sampler.model.spec.labels)
    swept = gather(main, draw, FLOOR)
    findings = components(swept > _WORTH_A_LOOK, _supported(sampler, swept))[:_MOST_FINDINGS]
    unexamined = [box for _, box, _ in findings if not sampler.examine(box)]
    own = gather(main, draw, FLOOR)
    planes = [own, *(gather(axis, draw, _UNREAD) for axis in others)]
    odds: Values = np.mean(planes, axis=0, dtype=np.float32)
    support = _supported(sampler, odds) - (_BY_CHANCE if others else _BY_CHANCE_ALONE)
    if unexamined and support.max() > 0:
        # Beside a confirmed tumour, findings that got no closer look stand on the main plane alone.
        alone = _supported(sampler, own) - _BY_CHANCE_ALONE
        for box in (box for box in unexamined if alone[box].max() > 0):
            odds[box] = np.maximum(odds[box], own[box])
            support[box] = np.maximum(support[box], alone[box])
    return Fused(odds, support, bool(own.max() >= _HARD_TO_DISMISS))


def strongest(values: Values) -> tuple[int, ...]:
    """Return the cell that holds the highest value."""
    return tuple(map(int, np.unravel_index(values.argmax(), values.shape)))


def components(inside: Mask, values: Values) -> list[tuple[float, Box, Mask]]:
    """Return each connected part's highest value, its box and its cells there, highest first."""
    numbers, _ = ndimage.label(inside, NEIGHBOURS)
    found = [(box, numbers[box] == n) for n, box in enumerate(ndimage.find_objects(numbers), 1)]
    ranked = [(float(values[box][cells].max()), box, cells) for box, cells in found]
    return sorted(ranked, key=lambda part: -part[0])


def _odds(reading: Reading, labels: LabelSet) -> Values:
    outputs, placement = reading.outputs, reading.placement
    if outputs.outline is None:  # Such a model's Grad-CAM is too loose to say where.
        odds = np.clip(tumor_log_odds(outputs.logits, labels), FLOOR, _CERTAIN)
        return np.full(placement.shape, odds, np.float32)
    return placement.to_slice(np.maximum(outputs.outline, FLOOR), FLOOR)


def _supported(sampler: Sampler, odds: Values) -> Values:
    axis = sampler.axes[0]
    stack = np.moveaxis(odds, axis, 0)
    apart = min(max(1, round(_APART_MM / sampler.head.cell_mm[axis])), len(stack) // 2)
    if not apart:
        return odds
    beside = np.full_like(stack, FLOOR)
    beside[apart:] = stack[:-apart]
    np.maximum(beside[:-apart], stack[apart:], out=beside[:-apart])
    return np.moveaxis(np.minimum(stack, (stack + beside) / 2), 0, axis)
