"""One slice of a result, ready to draw."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray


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
