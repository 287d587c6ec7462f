"""Laying one band over another, by inverse compositional Lucas-Kanade steps."""

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.datasets.duplicates.descriptors import (
    COARSE,
    COARSE_WEIGHT,
    Floats,
    from_unit,
    resample,
)

Warp = NDArray[np.float64]
"""Shape (3, 3); from the fixed square to the moving one, both spanning -1 to 1."""

_TO_PIXELS = from_unit(COARSE)
_TO_UNIT = np.linalg.inv(_TO_PIXELS)
_Y, _X = np.mgrid[:COARSE, :COARSE].reshape(2, -1)
_POINTS = (_TO_UNIT @ [_X, _Y, np.ones_like(_X)]).astype(np.float32)
_WEIGHT = COARSE_WEIGHT.ravel() ** 2
_MOST_STEPS = 12
_LEAST_GAIN = 0.004


def overlay(moving: Floats, warp: Warp) -> Floats:
    """Return a coarse band as it lies over the fixed one."""
    return resample(moving, _TO_PIXELS @ warp @ _TO_UNIT, COARSE)


class Aligner:
    """A coarse band that others are laid over."""

    def __init__(self, fixed: Floats) -> None:
        slopes = [cv2.Scharr(fixed, -1, dx, 1 - dx, scale=COARSE / 64).ravel() for dx in (1, 0)]
        effects = np.vstack([slope * _POINTS for slope in slopes])
        weighted = effects * _WEIGHT
        self._fixed = fixed.ravel()
        self._power = float(self._fixed**2 @ _WEIGHT) + 1e-9
        solver = np.linalg.inv(weighted @ effects.T + np.eye(6, dtype=np.float32)) @ weighted
        self._solver = np.vstack([solver, self._fixed * _WEIGHT])
        self._rest = solver @ self._fixed

    def align(self, moving: Floats, warp: Warp) -> tuple[float, Warp]:
        """Improve a first guess. Return the correlation that it reaches, and the warp."""
        best = -1.0, warp
        for _ in range(_MOST_STEPS):
            moved = overlay(moving, warp).ravel()
            projections = self._solver @ moved
            shared = float(projections[6])
            correlation = shared / (self._power * float(moved**2 @ _WEIGHT) + 1e-9) ** 0.5
            gain = correlation - best[0]
            best = (correlation, warp) if gain > 0 else best
            if gain < _LEAST_GAIN or correlation < 0.05 or correlation > 1 - _LEAST_GAIN:
                break
            step = np.eye(3)
            # To first order, subtracting the step inverts it.
            step[:2] -= (projections[:6] * self._power / shared - self._rest).reshape(2, 3)
            warp = warp @ step
        return best
