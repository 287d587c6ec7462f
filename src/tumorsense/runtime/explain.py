"""The heatmaps and outlines of one slice, on the slice's own grid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.segmentation import UNNAMED, bounding_box
from tumorsense.models.spec import Spec
from tumorsense.preprocess.head import grey_range
from tumorsense.runtime.edges import enhancing, snapped
from tumorsense.runtime.reading import Reading

type Values = NDArray[np.float32]
type Mask = NDArray[np.bool_]

FAINT = 1.5
"""A finding that reaches even odds nowhere is outlined this far below its peak, in log-odds."""

_OUTSIDE = -30.0
_MARGIN = 0.05  # Of the slice's side: the surroundings that a lesion's greys are compared with.
_SPECK = 0.0003  # Of the slice's area.
_TISSUE = 0.12  # Of the grey range.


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

    pixels: NDArray[Any]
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
        outer = None
        for name in self.names:
            if outputs.regions is not None and name != UNNAMED:
                masks[name] = self._region(outputs.regions, name, found, outer)
            if outer is None and not masks[name].any():
                masks[name] = found
            outer = masks[name]
        nest(masks, self.names[0])
        return masks

    def _region(self, maps: Values, name: str, found: Mask, outer: Mask | None) -> Mask:
        """Give a region its extent wherever it meets a finding. `outer` is the one before it."""
        mask = np.zeros(found.shape, bool)
        index = [region.name for region in self.spec.regions].index(name)
        odds = self.reading.placement.to_slice(maps[index], _OUTSIDE)
        if self.spec.regions[index].is_enhancement and outer is not None:
            box = _surroundings(outer)
            black, white = grey_range(self.pixels)
            greys = black, black + _TISSUE * (white - black)
            mask[box] = enhancing(outer[box], odds[box], self.pixels[box], greys)
        elif (kept := _parts_touching(odds > 0, found)).any():
            box = _surroundings(kept)
            mask[box] = snapped(np.where(kept, odds, -np.abs(odds))[box], self.pixels[box])
            mask[box] = _parts_touching(mask[box], kept[box], _SPECK * mask.size)
        return mask


def _surroundings(mask: Mask) -> tuple[slice, ...]:
    margin = round(_MARGIN * max(mask.shape))
    return tuple(slice(max(0, s.start - margin), s.stop + margin) for s in bounding_box(mask))


def _findings(odds: Values, peak: int) -> Mask:
    """Outline the heatmap's peak, and other places that are about as convincing."""
    height = float(odds.flat[peak])
    strong = odds >= max(0.75 * height, 1.0)
    strong.flat[peak] = True
    return _parts_touching(odds > min(0.0, height - FAINT), strong)


def _parts_touching(mask: Mask, seeds: Mask, fewest: float = 0) -> Mask:
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    parts = np.asarray(numbers, np.int32)
    keep = np.zeros(count, bool)
    keep[parts[seeds & mask]] = True
    return np.asarray((keep & (stats[:, cv2.CC_STAT_AREA] >= fewest))[parts])
