"""Which slices the network reads: a coarse sweep, then a closer look at each finding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from tumorsense.models.predictor import Model, Raw
from tumorsense.preprocess.slices import Placement, prepare
from tumorsense.preprocess.volume import Head

Values = NDArray[np.float32]
Box = tuple[slice, ...]

MOST_SLICES = 80
"""The network never reads more of one volume."""

_STEP_MM = 6.0
_FEWEST_SWEPT = 20
_CLOSER_MM = 4.0  # Between the slices through a finding.
_RIM_MM = 3.0
_MOST_CLOSER, _MOST_ACROSS = 10, 12  # For one finding: in the main plane, and in each other.
_SMALLEST_AREA = 0.12  # Of the largest cross-section. The network never learned from less.
_BATCH = 4


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network saw in one slice."""

    raw: Raw
    placement: Placement


class Survey:
    """The slices of one head that have been read so far.

    Attributes:
        readings: For each axis, by cell.
        covered: For each axis, the cells that were read or lie between neighbours that were.
    """

    def __init__(self, model: Model, head: Head) -> None:
        self.model, self.head = model, head
        self.axes = head.axes if model.outlines else head.axes[:1]
        self.readings: dict[int, dict[int, Reading]] = {axis: {} for axis in self.axes}
        self.covered = {axis: np.zeros(len(head.grid[axis]), bool) for axis in self.axes}
        self._readable = {axis: head.areas(axis) >= _SMALLEST_AREA for axis in self.axes}

    def glance(self, count: int) -> list[Raw]:
        """Read a few slices from the middle half of the head."""
        axis = self.axes[0]
        cells = np.flatnonzero(self._readable[axis])
        self._read(axis, _evenly(cells[len(cells) // 4 : len(cells) - len(cells) // 4], count))
        return [reading.raw for reading in self.readings[axis].values()]

    def sweep(self) -> dict[int, Raw]:
        """Read the whole head coarsely in the main plane. Returns the outputs by cell, in order."""
        axis = self.axes[0]
        cells = np.flatnonzero(self._readable[axis])
        step = max(1, int(1.05 * _STEP_MM / self.head.cell_mm[axis]))
        count = ceil((len(cells) - 1) / step) + 1
        one_finding = _MOST_CLOSER + _MOST_ACROSS * len(self.axes[1:])
        self._read(axis, _evenly(cells, min(max(count, _FEWEST_SWEPT), MOST_SLICES - one_finding)))
        self.covered[axis][cells] = True
        return {cell: reading.raw for cell, reading in self.readings[axis].items()}

    def restrict(self, cells: range) -> None:
        """Disregard whatever lies outside a stretch of the main axis."""
        covered = self.covered[self.axes[0]]
        covered[: cells.start] = covered[cells.stop :] = False

    def examine(self, box: Box) -> bool:
        """Read more slices through a finding, in every plane. False if too few are left."""
        plans = {axis: self._plan(axis, box[axis]) for axis in self.axes}
        spent = sum(map(len, self.readings.values()))
        if spent + sum(len(wanted) for _, wanted in plans.values()) > MOST_SLICES:
            return False
        for axis, (cells, wanted) in plans.items():
            self._read(axis, wanted)
            self.covered[axis][cells] = True
        return True

    def gather(self, axis: int, draw: Callable[[Reading], Values], elsewhere: float) -> Values:
        """Return one plane's maps on the whole grid, interpolated between the slices read.

        Args:
            axis: The plane's.
            draw: Gives a map on the slice's own grid.
            elsewhere: The value of the cells that this plane does not cover.
        """
        result = np.full(self.head.tissue.shape, elsewhere, np.float32)
        if cells := sorted(self.readings[axis]):
            across = [grid for other, grid in enumerate(self.head.grid) if other != axis]
            within = tuple(slice(grid.start, grid.stop, grid.step) for grid in across)
            maps = np.stack([draw(self.readings[axis][cell])[within] for cell in cells])
            wanted = np.flatnonzero(self.covered[axis])
            np.moveaxis(result, axis, 0)[wanted] = interpolate(maps, 0, cells, wanted.tolist())
        return result

    def _plan(self, axis: int, span: slice) -> tuple[NDArray[np.intp], list[int]]:
        """Return the cells of a finding and its rim along one axis, and those to read."""
        main = axis == self.axes[0]
        cell_mm = self.head.cell_mm[axis]
        rim = round(_RIM_MM / cell_mm)
        cells = np.flatnonzero(self.covered[axis] if main else self._readable[axis])
        cells = cells[(cells >= span.start - rim) & (cells < span.stop + rim)]
        known = np.isin(cells, list(self.readings[axis])) if main else self.covered[axis][cells]
        count = ceil(np.sum(~known) * cell_mm / _CLOSER_MM) + 1
        return cells, _evenly(cells[~known], min(count, _MOST_CLOSER if main else _MOST_ACROSS))

    def _read(self, axis: int, cells: Sequence[int]) -> None:
        spacing = self.head.upright.pixel_spacing(axis)
        for start in range(0, len(cells), _BATCH):
            batch = cells[start : start + _BATCH]
            inputs = [prepare(self.head.cut(axis, c), self.model.spec.size, spacing) for c in batch]
            outputs = self.model.run([prepared.image for prepared in inputs])
            for cell, prepared, raw in zip(batch, inputs, outputs, strict=True):
                self.readings[axis][cell] = Reading(raw, prepared.placement)


def interpolate(values: Values, axis: int, known: Sequence[int], wanted: Sequence[int]) -> Values:
    """Resample one axis linearly, from the positions that are known to those that are wanted."""
    weights = np.array([np.interp(wanted, known, unit) for unit in np.eye(len(known))], np.float32)
    return np.moveaxis(np.tensordot(weights, values, (0, axis)), 0, axis)


def _evenly(cells: Iterable[int], count: int) -> list[int]:
    """Pick up to `count` cells, the first and the last among them."""
    pool = [int(cell) for cell in cells]
    return [pool[round(at)] for at in np.linspace(0, len(pool) - 1, min(count, len(pool))).tolist()]
