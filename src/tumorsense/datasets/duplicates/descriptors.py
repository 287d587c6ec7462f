"""Band-passed pictures, which tone curves and filters change little, and their DCT descriptors."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SIDE = 96
COARSE = SIDE // 2
ORIENTATIONS = 8
"""Four quarter turns, each mirrored or not."""


def radius(side: int) -> Floats:
    """Return each pixel's distance from the middle of a square, where 1 is its edge."""
    steps = np.linspace(-1, 1, side, dtype=np.float32)
    return np.asarray(np.hypot(steps, steps[:, None]))


# Every head has a bright ring and air around it. What tells heads apart is inside.
FINE_WEIGHT, COARSE_WEIGHT = (np.clip((1 - radius(side)) * 4, 0, 1) for side in (SIDE, COARSE))


def fine_band(picture: NDArray[Any]) -> Floats:
    """Return the finest detail of a square of side SIDE, with the same contrast everywhere."""
    return _band_pass(picture.astype(np.float32), 0.7, 1.5)


def coarse_band(picture: NDArray[Any]) -> Floats:
    """Return broader detail at side COARSE, which is enough to find and align a pair."""
    half = cv2.resize(picture.astype(np.float32), (COARSE, COARSE), interpolation=cv2.INTER_AREA)
    return _band_pass(half, 0.7, 2.5)


def resample(picture: NDArray[Any], warp: NDArray[Any], side: int, air: float = 0) -> NDArray[Any]:
    """Return a square that shows, at (x, y), the picture's point `warp @ (x, y, 1)`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, warp[:2], (side, side), flags=flags, borderValue=(air,))


def from_unit(side: int) -> NDArray[np.float64]:
    """Return the warp from coordinates that span a square from -1 to 1, to its pixels."""
    return np.array([[side / 2, 0, (side - 1) / 2], [0, side / 2, (side - 1) / 2], [0, 0, 1]])


def orientation_warp(orientation: int) -> NDArray[np.float64]:
    """Return one of the ORIENTATIONS in those coordinates. The first changes nothing."""
    flips = np.diag([-1.0 if orientation & 1 else 1.0, -1.0 if orientation & 2 else 1.0, 1.0])
    return flips[:, [1, 0, 2]] if orientation & 4 else flips


class Spectrum:
    """The lowest cosine frequencies of a coarse band. Turns only reorder and negate them."""

    def __init__(self, reach: float) -> None:
        self._kept = np.hypot(*np.mgrid[:COARSE, :COARSE]) < reach
        rows, columns = np.nonzero(self._kept)
        self.size = len(rows)
        self._transposed = np.lexsort((rows, columns))
        signs = [
            (-1.0) ** (columns * (orientation & 1) + rows * (orientation >> 1))
            for orientation in range(4)
        ]
        self._signs = np.array(signs, np.float32)

    def of(self, band: Floats) -> Floats:
        """Return a vector of length 1, or of zeros for a blank."""
        vector = cv2.dct(band * COARSE_WEIGHT)[self._kept]
        return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)

    def oriented(self, vectors: Floats, orientation: int) -> Floats:
        """Return the vectors of the bands as `orientation_warp` resamples them."""
        flipped: Floats = vectors * self._signs[orientation & 3]
        return flipped[:, self._transposed] if orientation & 4 else flipped

    def holds(self, lower: Spectrum) -> NDArray[np.bool_]:
        """Return which of these frequencies are those of a spectrum with less reach."""
        return np.asarray(lower._kept[self._kept])

    def band(self, vector: Floats) -> Floats:
        """Return the band that has only these frequencies."""
        full = np.zeros((COARSE, COARSE), np.float32)
        full[self._kept] = vector
        return np.asarray(cv2.idct(full), np.float32)


DESCRIPTOR = Spectrum(13)
"""Few enough frequencies to outlast a small shift, and to search quickly."""


def _band_pass(picture: NDArray[Any], inner: float, outer: float) -> Floats:
    band = cv2.GaussianBlur(picture, (0, 0), inner) - cv2.GaussianBlur(picture, (0, 0), outer)
    power = cv2.blur(band * band, (9, 9))
    return np.asarray(band / np.sqrt(np.abs(power) + 0.05 * cv2.mean(power)[0] + 1e-3), np.float32)
