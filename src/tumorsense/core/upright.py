"""Turning a volume upright, so that its slices look as a radiologist would hang them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

PLANES = ("axial", "coronal", "sagittal")
"""The plane that each axis of an upright volume steps through."""

# The upright axes run to the feet, to the back and to the patient's left. Rows are LPS vectors.
_UPRIGHT = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])


@dataclass(frozen=True)
class Upright:
    """The transposition and flips that bring a volume nearest to upright. No resampling.

    Attributes:
        order: The stored axis behind each upright axis.
        flips: The upright axes that run against their stored axis.
        spacing: Millimetres per step along each upright axis.
    """

    order: tuple[int, ...]
    flips: tuple[int, ...]
    spacing: tuple[float, ...]

    @classmethod
    def of(
        cls, affine: NDArray[np.float64] | None, pixel: tuple[float, float] | None = None
    ) -> Upright:
        """Find it from an affine that maps (slice, row, column) to LPS millimetres.

        Without one, a volume stays as it is stored, with the (row, column) spacing `pixel`.
        """
        if affine is None:
            return cls((0, 1, 2), (), (1.0, *(pixel or (1.0, 1.0))))
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        cosines = _UPRIGHT @ affine[:3, :3] / spacing
        order = max(permutations(range(3)), key=lambda p: np.abs(cosines[range(3), p]).sum())
        flips = tuple(axis for axis in range(3) if cosines[axis, order[axis]] < 0)
        return cls(order, flips, tuple(float(spacing[axis]) for axis in order))

    def apply(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Return an upright view of an array in the file's voxel order. A slice gains an axis."""
        volume = stored[None] if stored.ndim == 2 else stored
        return np.flip(volume.transpose(self.order), self.flips)

    def stored_voxel(self, voxel: Sequence[int], shape: Sequence[int]) -> tuple[int, int, int]:
        """Return the (slice, row, column) of a voxel of an upright volume that has `shape`."""
        index, row, column = (
            shape[axis] - 1 - voxel[axis] if axis in self.flips else voxel[axis]
            for axis in map(self.order.index, range(3))
        )
        return index, row, column

    def pixel_spacing(self, axis: int) -> tuple[float, float]:
        """Return the (row, column) millimetres of the slices along an upright axis."""
        rows, columns = (mm for other, mm in enumerate(self.spacing) if other != axis)
        return rows, columns
