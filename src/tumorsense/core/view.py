"""One slice of a result, ready to draw."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Voxel
from tumorsense.core.upright import PLANES, Upright


class Edges(NamedTuple):
    """The patient's direction at each edge of a picture: L, R, A, P, S or I."""

    top: str
    right: str
    bottom: str
    left: str


EDGES = {
    "axial": Edges("A", "L", "P", "R"),
    "coronal": Edges("S", "L", "I", "R"),
    "sagittal": Edges("S", "P", "I", "A"),
}


@dataclass(frozen=True, eq=False)
class View:
    """A slice with its maps, upright and with square pixels. All three have one shape.

    Attributes:
        plane: One of PLANES. None when the geometry is not known.
    """

    pixels: NDArray[Any]
    heatmap: NDArray[np.float32]
    mask: NDArray[np.bool_]
    plane: str | None = None

    @classmethod
    def through(
        cls,
        scan: Scan,
        heatmap: NDArray[np.float32] | None,
        mask: NDArray[np.bool_],
        axis: int | None = None,
        voxel: Voxel | None = None,
    ) -> View:
        """Cut a scan and its maps.

        Args:
            scan: What to cut.
            heatmap: On the scan's grid. Zero if None.
            mask: On the scan's grid.
            axis: 0, 1 or 2 for an axial, coronal or sagittal cut. Without geometry, the stored
                axis to cut across. The stored slices' plane if None.
            voxel: Where the cut passes, in the file's voxel order. The middle if None.
        """
        upright = Upright.of(scan.affine, scan.spacing)
        heatmap = np.broadcast_to(np.float32(0), mask.shape) if heatmap is None else heatmap
        stacks = [a[None] if a.ndim == 2 else a for a in (scan.pixels, heatmap, mask)]
        axis = upright.order.index(0) if axis is None else axis
        stored = upright.order[axis]
        index = voxel[stored] if voxel else stacks[0].shape[stored] // 2
        cut = (slice(None),) * stored + (slice(index, index + 1),)
        pixels, heat, inside = (upright.apply(a[cut]).squeeze(axis).copy() for a in stacks)
        view = cls(pixels, heat, inside, None if scan.affine is None else PLANES[axis])
        return view.squared(upright.pixel_spacing(axis))

    @property
    def edges(self) -> Edges | None:
        """The orientation letters, if they are known."""
        return EDGES[self.plane] if self.plane else None

    def squared(self, spacing: tuple[float, float]) -> View:
        """Stretch a slice whose pixels measure `spacing` (row, column) into true proportion."""
        extent = np.multiply(self.pixels.shape, spacing)
        height, width = np.maximum(1, (extent * max(self.pixels.shape) / extent.max()).round())
        if (height, width) == self.pixels.shape:
            return self
        pixels, heatmap, mask = (
            np.asarray(cv2.resize(a.astype(np.float32), (int(width), int(height))), np.float32)
            for a in (self.pixels, self.heatmap, self.mask)
        )
        return View(pixels, heatmap, mask >= 0.5, self.plane)
