"""The heatmaps and outlines of one slice, on the slice's own grid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.models.spec import Spec
from tumorsense.runtime.reading import Reading

type Values = NDArray[np.float32]
type Mask = NDArray[np.bool_]

FAINT = 1.5
"""A finding that reaches even odds nowhere is outlined this far below its peak, in log-odds."""

_OUTSIDE = -30.0


def grad_cam(reading: Reading, index: int) -> Values:
    """Return the Grad-CAM of the type with this index, not yet scaled, so that slices compare."""
    return reading.placement.to_slice(np.maximum(reading.outputs.evidence[index], 0))


def scaled(heat: Values, inside: Mask | None = None) -> Values:
    """Put a heatmap's peak at 1: within `inside` if that is given, with the rest held below 1."""
    if inside is None or not (peak := heat[inside].max(initial=0)) > 0:
        return heat / peak if (peak := heat.max()) > 0 else heat
    heat = heat / peak
    return np.where(inside, heat, np.minimum(heat, np.float32(0.99)))


def nest(masks: Mapping[str, Mask], region: str) -> None:
    """Make each mask lie inside the one before it, leaving that of `region` as it is."""
    names = list(masks)
    middle = names.index(region)
    for outer, inner in pairwise(names[middle:]):
        np.logical_and(masks[inner], masks[outer], out=masks[inner])
    for inner, outer in pairwise(names[middle::-1]):
        np.logical_or(masks[outer], masks[inner], out=masks[outer])


@dataclass(frozen=True, eq=False)
class SliceMaps(Mapping[str, Mask]):
    """A slice's masks by region, and its heatmaps. They are drawn only when they are asked for.

    Attributes:
        label: The type that was found, if any.
        names: The regions to outline, outermost first. The first is that of `mask`.
    """

    reading: Reading
    spec: Spec
    label: str | None
    names: Sequence[str]

    def __getitem__(self, name: str) -> Mask:
        return self._masks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def heatmap(self, label: str) -> Values:
        """Return a type's Grad-CAM from 0 to 1. That of the type found peaks inside the mask."""
        heat = grad_cam(self.reading, self.spec.labels.types.index(label))
        # A mask from `outline` is grown from the peak. One from `regions` may lie beside it.
        apart = label == self.label and self.reading.outputs.regions is not None
        return scaled(heat, self[self.names[0]] if apart else None)

    @cached_property
    def _masks(self) -> dict[str, Mask]:
        outputs, placement = self.reading.outputs, self.reading.placement
        masks = {name: np.zeros(placement.shape, bool) for name in self.names}
        if self.label is None or outputs.outline is None:
            return masks
        heat = grad_cam(self.reading, self.spec.labels.types.index(self.label))
        odds = placement.to_slice(outputs.outline, _OUTSIDE)
        found = _findings(odds, int(heat.argmax()))
        if not self.spec.labels.focal:
            found &= odds > 0
        for index, region in enumerate(self.spec.regions):
            if outputs.regions is not None and region.name in masks:
                extent = placement.to_slice(outputs.regions[index], _OUTSIDE) > 0
                masks[region.name] = _parts_touching(extent, found)
        if not masks[self.names[0]].any():
            masks[self.names[0]] = found
        nest(masks, self.names[0])
        return masks


def _findings(odds: Values, peak: int) -> Mask:
    """Outline the heatmap's peak, and other places that are about as convincing."""
    height = float(odds.flat[peak])
    strong = odds >= max(0.75 * height, 1.0)
    strong.flat[peak] = True
    return _parts_touching(odds > min(0.0, height - FAINT), strong)


def _parts_touching(mask: Mask, seeds: Mask) -> Mask:
    count, numbers = cv2.connectedComponents(mask.view(np.uint8))
    parts = np.asarray(numbers, np.int32)
    keep = np.zeros(count, bool)
    keep[parts[seeds & mask]] = True
    return np.asarray(keep[parts])
