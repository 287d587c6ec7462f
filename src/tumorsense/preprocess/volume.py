"""A scan turned upright, with a coarse grid over the head on which evidence is gathered."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Voxel
from tumorsense.core.upright import Upright
from tumorsense.preprocess.air import without_air_noise

_CELL_MM = 2.0  # Finer than the network's maps.
_FEWEST_CELLS, _MOST_CELLS = 32, 128
_TISSUE = 0.12  # Tissue is brighter than this share of the grey range.
_STRIPPED = 0.93  # With a skull, bone and air keep the share of tissue well below this.
_SLIVER = 0.05  # Of the largest cross-section. Less may be noise, an ear or a nose.
# A volume that ends in a larger cross-section has lost brain. Scalp and skull can spare more.
_OPEN_HEAD, _OPEN_BRAIN = 0.5, 0.25
_SIDEWAYS = 1.1  # No head is this much wider than it is long.
_COARSEST_PIXEL_MM = 3.1  # A plane cut across thicker slices is too blurred to read.
_NARROWEST_CUT_MM = 80.0  # A cut across a thinner slab does not look like a head.
_TALLEST_MM = 190.0  # Further below the top of the head there is only neck.
_USUAL_STACK_MM, _USUAL_SLICE_MM, _USUAL_FIELD_MM = 170.0, 5.0, 230.0


@dataclass(frozen=True, eq=False)
class Head:
    """Every field is in upright axes, so nothing that follows depends on the file's voxel order.

    Attributes:
        scan: As it is stored.
        upright: The way from the scan to `pixels`.
        pixels: An upright view with three axes, even for a single slice.
        spacing: Millimetres per voxel. A guess without geometry, good only for choosing slices.
        grid: The voxel index of each cell, along each axis.
        tissue: Whether each cell holds tissue.
        axes: The axes along which slices can be read, the main one first.
        greys: That of air, and the darkest that counts as tissue.
        padding: A fill value around the head that is brighter than tissue, and its replacement.
        stripped: Whether the skull looks removed: tissue borders directly on one flat value.
        denoised: Whether noise filled the air, and was taken out of `pixels`.
    """

    scan: Scan
    upright: Upright
    pixels: NDArray[Any]
    spacing: tuple[float, ...]
    grid: tuple[range, ...]
    tissue: NDArray[np.bool_]
    axes: tuple[int, ...]
    greys: tuple[float, float]
    padding: tuple[float, float] | None
    stripped: bool
    denoised: bool

    @property
    def cell_mm(self) -> tuple[float, ...]:
        """The distance between cells along each axis."""
        return tuple(mm * cells.step for mm, cells in zip(self.spacing, self.grid, strict=True))

    @property
    def cells(self) -> Scan:
        """The grid as a scan of its own, so that maps on it can be resampled by geometry."""
        affine = self.scan.affine
        if affine is not None:
            shape = self.pixels.shape
            first = np.array([cells.start for cells in self.grid])
            steps = first + np.diag([cells.step for cells in self.grid])
            origin = np.array(self.upright.stored_voxel(first.tolist(), shape))
            to_stored = np.eye(4)
            to_stored[:3, :3] = ([self.upright.stored_voxel(s, shape) for s in steps] - origin).T
            to_stored[:3, 3] = origin
            affine = affine @ to_stored
        return Scan(self.tissue, affine=affine)

    def areas(self, axis: int) -> NDArray[np.float64]:
        """Return the head's cross-section at each cell of an axis, as a share of the largest."""
        return _areas(self.tissue, axis)

    def ends(self, axis: int) -> tuple[float, float, float]:
        """Return the head's length in mm along an axis, and its first and last cross-sections."""
        areas = self.areas(axis)
        present = np.flatnonzero(areas >= _SLIVER * areas.max())
        length = int(present[-1] - present[0] + 1) * self.cell_mm[axis]
        return length, float(areas[present[0]]), float(areas[present[-1]])

    def open_ends(self, axis: int) -> tuple[bool, bool]:
        """Say whether the volume's edge cuts through the head at each end of an axis."""
        _, first, last = self.ends(axis)
        largest = _OPEN_BRAIN if self.stripped else _OPEN_HEAD
        return first > largest, last > largest

    @property
    def sideways(self) -> bool:
        """Whether it is clearly wider than long, as when the head lay on its side in the scanner.

        The header's left and right are then not the patient's.
        """
        whole = (
            0 in self.axes and self.ends(0)[0] > _NARROWEST_CUT_MM and not any(self.open_ends(1))
        )
        return whole and self.ends(2)[0] > _SIDEWAYS * self.ends(1)[0]

    def cut(self, axis: int, cell: int) -> NDArray[Any]:
        """Return the whole slice through a cell."""
        return _unpadded(np.moveaxis(self.pixels, axis, 0)[self.grid[axis][cell]], self.padding)

    def block(self, box: tuple[slice, ...]) -> NDArray[Any]:
        """Return a box of the upright voxels."""
        return _unpadded(self.pixels[box], self.padding)

    def on_grid(self, upright: NDArray[Any]) -> NDArray[Any]:
        """Return the values at the cells, from an array with the shape of `pixels`."""
        return upright[tuple(slice(cells.start, cells.stop, cells.step) for cells in self.grid)]

    def voxel(self, cell: Sequence[int]) -> Voxel:
        """Return where a cell lies in the file's own voxel order."""
        upright = [cells[at] for cells, at in zip(self.grid, cell, strict=True)]
        return self.upright.stored_voxel(upright, self.pixels.shape)

    def blank(self, dtype: type) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return zeros on the scan's own grid, and an upright view through which to fill them."""
        stored: NDArray[Any] = np.zeros(self.scan.pixels.shape, dtype)
        return stored, self.upright.apply(stored)


def find_head(scan: Scan) -> Head:
    """Turn a slice or a volume upright, and lay the grid over its tissue."""
    upright = Upright.of(scan.affine, scan.spacing)
    cleaned = without_air_noise(pixels := upright.apply(scan.pixels))
    pixels, denoised = (pixels, False) if cleaned is None else (cleaned, True)
    # Rounded, so that the last digits of a header cannot change which slices are read.
    spacing = tuple(float(f"{mm:.3g}") for mm in _spacing(scan, upright))
    steps = [ceil(length / 64) for length in pixels.shape]
    sample = pixels[:: steps[0], :: steps[1], :: steps[2]].astype(np.float32)
    low, high = np.percentile(sample, [0.5, 99.5]).tolist()
    padding = _padding(sample, low, high)
    level = low + _TISSUE * (high - low)
    inside = _unpadded(sample, padding) > level
    spans = [_span(_areas(inside, axis), steps[axis], pixels.shape[axis]) for axis in range(3)]
    if scan.affine is None:
        axes: tuple[int, ...] = (0,)
    else:
        axes = _readable_axes(spacing, [len(span) for span in spans])
    if len(axes) == 3:  # Thick stacks are left whole, since their spacing is often nominal.
        spans[0] = spans[0][: ceil(_TALLEST_MM / spacing[0])]
    grid = tuple(span[:: _stride(len(span), mm)] for span, mm in zip(spans, spacing, strict=True))
    cells = pixels[tuple(slice(cells.start, cells.stop, cells.step) for cells in grid)]
    tissue = _unpadded(cells, padding) > level
    stripped = not denoised and bool(inside.sum() > _STRIPPED * np.sum(sample != sample[0, 0, 0]))
    greys = padding[1] if padding else low, level
    return Head(
        scan, upright, pixels, spacing, grid, tissue, axes, greys, padding, stripped, denoised
    )


def _spacing(scan: Scan, upright: Upright) -> tuple[float, ...]:
    if scan.affine is not None:
        return upright.spacing
    slices, *sides = upright.apply(scan.pixels).shape
    pixel = scan.spacing or (_USUAL_FIELD_MM / max(sides),) * 2
    return min(_USUAL_SLICE_MM, _USUAL_STACK_MM / slices), *pixel


def _padding(sample: NDArray[np.float32], low: float, high: float) -> tuple[float, float] | None:
    """Recognise a z-scored brain, whose surroundings are zero while dark tissue is negative."""
    if low < -_TISSUE * (high - low) and np.mean(sample == 0) > 0.3:
        return 0.0, low - 2 * _TISSUE * (high - low)
    return None


def _unpadded(values: NDArray[Any], padding: tuple[float, float] | None) -> NDArray[Any]:
    return np.where(values == padding[0], padding[1], values) if padding else values


def _areas(tissue: NDArray[np.bool_], axis: int) -> NDArray[np.float64]:
    counts = tissue.sum(axis=tuple({0, 1, 2} - {axis}))
    return np.asarray(counts / max(1, counts.max()), np.float64)


def _span(areas: NDArray[np.float64], step: int, length: int) -> range:
    present = np.flatnonzero(areas >= 0.02 * areas.max()).tolist()
    return range(max(0, (present[0] - 1) * step + 1), min(length, (present[-1] + 1) * step))


def _stride(length: int, mm: float) -> int:
    finest = min(round(_CELL_MM / mm), length // _FEWEST_CELLS)
    return max(finest, ceil(length / _MOST_CELLS))


def _readable_axes(spacing: tuple[float, ...], lengths: list[int]) -> tuple[int, ...]:
    """Rank the planes by how much of a head they show, then by sharpness. Axial wins a tie."""

    def rank(axis: int) -> tuple[bool, float, float]:
        across = [other for other in range(3) if other != axis]
        narrowest = min(lengths[other] * spacing[other] for other in across)
        pixel = max(spacing[other] for other in across)
        line = any(lengths[other] == 1 for other in across)
        return line, -min(narrowest, _NARROWEST_CUT_MM), max(pixel, _CELL_MM)

    main, *others = sorted(range(3), key=rank)
    good = (False, -_NARROWEST_CUT_MM, _COARSEST_PIXEL_MM)
    return main, *(axis for axis in others if rank(axis) <= good)
