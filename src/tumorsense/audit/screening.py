"""Finding what is not brain MRI, without running the model on all of a large dataset.

The model sees next the picture that looks least like any that it has passed (farthest-point
sampling). A refused picture vouches for nothing, so others of its kind follow it.
"""

from collections.abc import Callable, Iterator, Sequence
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.datasets.duplicates.descriptors import COARSE, Floats, radius

_FEWEST_PASSES = 400
_SHARE = 0.05
_ROUND = 16
_RINGS = np.digitize(radius(COARSE).ravel(), [0.3, 0.55, 0.75, 0.9, 1.05, 1.2])
_RING_MEANS = (np.eye(7)[_RINGS] / np.bincount(_RINGS)).astype(np.float32)


def passes_needed(count: int) -> int:
    """Return how many of so many pictures must pass before the rest are taken for brain MRI."""
    return min(count, max(_FEWEST_PASSES, ceil(count * _SHARE)))


def screen(
    heads: Sequence[NDArray[np.uint8]], passes: int, accepts: Callable[[list[int]], Iterator[bool]]
) -> None:
    """Offer pictures to `accepts`, a few at a time, until so many have passed or none is left."""
    if passes >= len(heads):
        list(accepts(list(range(len(heads)))))
        return
    points = np.array([_appearance(head) for head in heads])
    points = (points - np.median(points, axis=0)) / (points.std(axis=0) + 1e-6)
    squares = (points**2).sum(axis=1)
    farness = squares.copy()
    left = len(heads)
    while passes > 0 and left:
        # Within a round, each choice is taken to pass, so that a round is not all of one kind.
        hoped, distances = farness.copy(), {}
        for _ in range(min(_ROUND, passes, left)):
            at = int(hoped.argmax())
            distances[at] = squares + squares[at] - 2 * points @ points[at]
            np.minimum(hoped, distances[at], out=hoped)
            hoped[at] = farness[at] = -np.inf
        left -= len(distances)
        for distance, passed in zip(distances.values(), accepts(list(distances)), strict=True):
            if passed:
                passes -= 1
                np.minimum(farness, distance, out=farness)


def _appearance(head: NDArray[np.uint8]) -> Floats:
    """Describe a head by its asymmetry, and by greys, detail and saturation in concentric rings."""
    grey = cv2.resize(head, (COARSE, COARSE), interpolation=cv2.INTER_AREA) / np.float32(255)
    fine, broad = (np.abs(grey - cv2.blur(grey, (side, side))) for side in (3, 9))
    rings = np.stack([grey, fine, broad, grey > 0.94, grey < 0.06]).reshape(5, -1) @ _RING_MEANS
    asymmetry = min(np.abs(grey - np.flip(grey, axis)).mean() for axis in (0, 1))
    parts = rings[0], np.log(rings[1:3] + 0.003), np.sqrt(rings[3:]), asymmetry
    return np.concatenate(parts, axis=None, dtype=np.float32)
