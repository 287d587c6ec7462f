"""Telling the series after contrast from the one before, when their headers are the same."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_SIDE = 96
_MOST_SLICES = 48
_AIR = 15  # At this percentile of a head scan lies air.
_TISSUE = 0.2  # Of the bright end of the greys.
_SAME_HEAD = 0.7  # The least correlation between two scans of one head on one grid.
_TAIL = 99.8
_LEAST_RISE = 0.1  # Of the usual tissue grey.
_ONE_SIDED = 2


def thumbnail(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Shrink a volume for `enhanced`. Averaging hides noise and slight movement."""
    slices = pixels.reshape(-1, *pixels.shape[-2:])
    size = min(_SIDE, slices.shape[2]), min(_SIDE, slices.shape[1])
    return np.stack(
        [
            cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            for plane in slices[:: -(-len(slices) // _MOST_SLICES)]
        ]
    )


def enhanced(after: NDArray[np.float32], before: NDArray[np.float32]) -> bool:
    """Whether one thumbnail is the other with contrast added.

    Contrast brightens a little tissue a lot, and darkens none. Noise and movement change as much
    one way as the other, and a change of gain is divided out.
    """
    if after.shape != before.shape:
        return False
    after, before = (one - np.percentile(one, _AIR) for one in (after, before))
    masks = np.stack([one > _TISSUE * np.percentile(one, 99) for one in (after, before)])
    tissue = masks.all(axis=0)
    if not tissue.any() or np.corrcoef(masks[0].ravel(), masks[1].ravel())[0, 1] < _SAME_HEAD:
        return False
    after = after / np.median(after[tissue] / before[tissue])
    usual = np.median(before[tissue])
    rise, fall = (
        np.percentile((one - _brightest_near(other))[tissue], _TAIL) / usual
        for one, other in ((after, before), (before, after))
    )
    return bool(rise > max(_LEAST_RISE, _ONE_SIDED * fall))


def _brightest_near(volume: NDArray[Any]) -> NDArray[Any]:
    """Return the most that a movement of one voxel could bring to each place."""
    flat = np.stack([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in volume])
    padded = np.pad(flat, ((1, 1), (0, 0), (0, 0)), mode="edge")
    return np.asarray(np.maximum.reduce([padded[:-2], flat, padded[2:]]))
