"""Fitting a network's coarse outline to the greys of the scan.

The maps have a cell every 3 mm or so, and the scan shows the edge more finely than that.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_RIM = -3.0  # Down to these log-odds, pixels are the outline's surroundings.
_REACH = -4.0  # Below these, no grey makes a pixel part of it.
_WEIGHT, _MOST_RATIO = 2.0, 3.0
_BINS, _FEWEST = 24, 20
_MAY_ENHANCE = -1.0
_ENHANCED = 1.15  # Times the grey of the tissue around it.


def snapped(odds: NDArray[np.float32], pixels: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a mask from log-odds, to which each pixel's grey adds its log-likelihood ratio.

    That ratio compares the greys inside the outline with those just outside it. So it serves for
    bright and dark tumours alike, and changes nothing where the two look the same.
    """
    inside = odds > 0
    around = (odds > _RIM) & ~inside
    if min(inside.sum(), around.sum()) < _FEWEST:
        return inside
    greys = np.ascontiguousarray(pixels, np.float32)
    low, high = np.percentile(greys[inside | around], [0.5, 99.5]).tolist()
    bins = ((greys - low) * (_BINS / (high - low or 1))).clip(0, _BINS - 1).astype(np.uint8)
    within, without = (
        np.convolve(
            np.bincount(bins[part], minlength=_BINS) / part.sum(), [0.25, 0.5, 0.25], "same"
        )
        for part in (inside, around)
    )
    ratios = np.log((within + 1e-3) / (without + 1e-3)).clip(-_MOST_RATIO, _MOST_RATIO)
    evidence = ratios.astype(np.float32)[bins]
    for plane in evidence.reshape(-1, *evidence.shape[-2:]):
        plane[:] = cv2.blur(plane, (3, 3))  # Or noise frays the edge.
    return np.asarray((odds + _WEIGHT * evidence > 0) & (odds > _REACH))


def enhancing(
    tumour: NDArray[np.bool_],
    odds: NDArray[np.float32],
    pixels: NDArray[Any],
    greys: tuple[float, float],
) -> NDArray[np.bool_]:
    """Return the part of a tumour that is brighter than the tissue around it.

    The network is trusted on whether it enhances at all, but its map is too coarse for a thin rim.

    Args:
        tumour: Its mask, with a margin.
        odds: The network's log-odds of enhancement.
        pixels: Of contrast T1.
        greys: That of air, and the darkest that counts as tissue.
    """
    black, darkest = greys
    around = pixels[~tumour & (pixels > darkest)]
    if not around.size or not (odds[tumour] > _MAY_ENHANCE).any():
        return tumour & (odds > 0)
    return np.asarray(tumour & (pixels > black + _ENHANCED * (float(np.median(around)) - black)))
