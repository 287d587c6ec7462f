"""The fill value that scanners and resampling put outside the field of view."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLES = 32  # Along each axis.
_LEAST_SHARE = 0.005
_GAP_BELOW, _GAP_ABOVE = 0.1, 2.0  # From the other values, as a multiple of their range.


def without_padding(pixels: NDArray[Any]) -> NDArray[Any]:
    """Turn a fill such as -2000, which would take up most of the grey range, into air."""
    if pixels.dtype == np.uint8:
        return pixels
    sample = pixels[tuple(slice(None, None, 1 + side // _SAMPLES) for side in pixels.shape)]
    for fill in (sample.min(), sample.max()):
        rest = sample[sample != fill].astype(np.float64)
        if not 0 < rest.size < (1 - _LEAST_SHARE) * sample.size:
            continue
        low, high = rest.min(), rest.max()
        below = fill < 0 and low - fill > _GAP_BELOW * (high - low)
        # A bright lesion can stand as far apart, but does not reach a corner.
        above = fill - high > _GAP_ABOVE * (high - low) and pixels.flat[0] == fill
        if low < high and (below or above):
            air = pixels.dtype.type(min(low, 0) if fill else low)
            return np.where(pixels == fill, air, pixels)
    return pixels
