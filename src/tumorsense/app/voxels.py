"""Arrays on a scan's grid, as the viewer takes them and as it sends changes back."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Voxel
from tumorsense.core.upright import Upright
from tumorsense.writers.overlay import grey_window

LONGEST_SIDE = 2048  # The least that desktop and phone GPUs allow a 3D texture.
MOST_VOXELS = 80_000_000

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_LARGEST_HALF_FLOAT = 60_000


class Layer(NamedTuple):
    """What `viewer/src/volume.js` is made from."""

    grid: dict[str, Any]
    content: bytes


class Grid:
    """A scan's voxels, turned so that x, y and z run to the patient's right, front and top.

    Only the order changes. A scan too large for a GPU is thinned to every `step`-th voxel.

    Args:
        scan: Without geometry, it is shown as it is stored.
        matrix: From the LPS millimetres of the scan that it is shown with, to its own.
    """

    def __init__(self, scan: Scan, matrix: NDArray[np.float64] | None = None) -> None:
        self._scan = scan
        self._upright = upright = Upright.of(scan.affine, scan.spacing)
        shape = upright.apply(scan.pixels).shape
        self.step = math.ceil(max(shape) / LONGEST_SIDE)
        while math.prod(-(-length // self.step) for length in shape) > MOST_VOXELS:
            self.step += 1
        self._reversed = [axis not in upright.flips for axis in (2, 1, 0)]
        self._to_stored = np.diag([0.0, 0.0, 0.0, 1.0])
        for ours, axis in enumerate((2, 1, 0)):
            stored, backwards = upright.order[axis], self._reversed[ours]
            self._to_stored[stored, ours] = -self.step if backwards else self.step
            self._to_stored[stored, 3] = shape[axis] - 1 if backwards else 0
        if scan.affine is None:
            self._stored_to_world = np.diag([*np.negative(upright.spacing), 1])[[2, 1, 0, 3]]
        else:
            placed = scan.affine if matrix is None else np.linalg.solve(matrix, scan.affine)
            self._stored_to_world = _LPS_TO_RAS @ placed

    @property
    def slice_axis(self) -> int:
        """Which of x, y and z steps through the file's own slices."""
        return 2 - self._upright.order.index(0)

    def along_slices(self, values: tuple[float, ...]) -> list[float]:
        """Put a value for each stored slice in the viewer's order."""
        return list(values[:: -self.step if self._reversed[self.slice_axis] else self.step])

    def place(self, voxel: Voxel) -> list[float]:
        """Return where the viewer finds a voxel of the file."""
        return list((self._stored_to_world @ [*voxel, 1])[:3].tolist())

    def greys(self) -> Layer:
        """Return the scan as half floats, in which 0 is shown as black and 1 as white."""
        turned = self._thinned(self._scan.pixels)
        low, high = grey_window(self._scan.pixels)
        # In a mostly empty volume, that would turn a whole bright tumour white.
        tissue = (sample := turned[::3, ::3, ::3])[sample > low]
        high = max(high, float(np.percentile(tissue, 99.9))) if tissue.size else high
        high = high if high > low else low + 1
        greys = np.empty(turned.shape, "<f2")
        for index, plane in enumerate(turned):
            scaled = (plane.astype(np.float32) - low) / (high - low)
            greys[index] = scaled.clip(-_LARGEST_HALF_FLOAT, _LARGEST_HALF_FLOAT)
        return Layer(self._describe() | {"window": [low, high]}, greys.tobytes())

    def levels(self, values: NDArray[np.uint8]) -> Layer:
        """Return one byte for each voxel of the scan."""
        return Layer(self._describe(), self._thinned(values).tobytes())

    def paint(self, labels: NDArray[np.uint8], change: bytes, allowed: set[int]) -> None:
        """Apply the viewer's change in place: voxel indices as uint32, and then their values."""
        count, odd = divmod(len(change), 5)
        indices = np.frombuffer(change, "<u4", count)
        values = np.frombuffer(change, np.uint8, count, 4 * count)
        thinned, turned = self._thinned(labels), self._turned(labels)
        if odd or (indices >= thinned.size).any() or not np.isin(values, list(allowed)).all():
            raise TumorSenseError("The change does not fit this scan. Reload the page.")
        corners = np.unravel_index(indices, thinned.shape)
        for offsets in np.ndindex(*(min(self.step, length) for length in turned.shape)):
            cells = zip(corners, offsets, turned.shape, strict=True)
            turned[*(np.minimum(at * self.step + by, end - 1) for at, by, end in cells)] = values

    def _turned(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._upright.apply(values)[::-1, ::-1, ::-1]

    def _thinned(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._turned(values)[:: self.step, :: self.step, :: self.step]

    def _describe(self) -> dict[str, Any]:
        return {
            "shape": self._thinned(self._scan.pixels).shape[::-1],
            "spacing": [self.step * mm for mm in reversed(self._upright.spacing)],
            "affine": (self._stored_to_world @ self._to_stored).tolist(),
            "oriented": self._scan.affine is not None,
            "unit": "mm" if self._scan.spacing else "px",
            "reversed": self._reversed,
            "step": self.step,
        }
