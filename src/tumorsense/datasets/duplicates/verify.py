"""How alike two aligned heads are in their finest detail."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tumorsense.datasets.duplicates.align import Warp
from tumorsense.datasets.duplicates.descriptors import (
    FINE_WEIGHT,
    SIDE,
    Floats,
    fine_band,
    from_unit,
    resample,
)

_DOUBTFUL = 0.65, 0.9
_TO_PIXELS = from_unit(SIDE)
_TO_UNIT = np.linalg.inv(_TO_PIXELS)


def fine_correlation(fixed: NDArray[np.uint8], moving: NDArray[np.uint8], warp: Warp) -> float:
    """Return the correlation of the fine bands, at the size of the smaller head."""
    if abs(warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0]) < 1:
        fixed, moving, warp = moving, fixed, np.asarray(np.linalg.inv(warp), np.float64)
    in_pixels = _TO_PIXELS @ warp @ _TO_UNIT
    weight = FINE_WEIGHT * resample(FINE_WEIGHT, in_pixels, SIDE)
    moved = resample(moving, in_pixels, SIDE)
    correlation = _correlation(fixed, moved, weight)
    if _DOUBTFUL[0] < correlation < _DOUBTFUL[1]:
        # A strong tone curve flattens some detail for good, so flatten it in the other head too.
        for one, other in ((fixed, moved), (moved, fixed)):
            correlation = max(
                correlation, _correlation(_toned(one, other, weight > 0), other, weight)
            )
    return correlation


def _correlation(first: NDArray[Any], second: NDArray[Any], weight: Floats) -> float:
    one, other = ((fine_band(head) * weight).ravel() for head in (first, second))
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) + 1e-9))


def _toned(head: NDArray[Any], like: NDArray[Any], inside: NDArray[np.bool_]) -> NDArray[Any]:
    """Give a head the histogram of another."""
    own, wanted = (np.bincount(each[inside], minlength=256).cumsum() for each in (head, like))
    return np.asarray(np.interp(own, wanted, np.arange(256))[head])
