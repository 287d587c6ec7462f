"""Which slices the network reads: a coarse sweep, then a closer look at each finding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.explain import Mask, Values
from tumorsense.runtime.reading import Reading, read_slice

type Box = tuple[slice, ...]

MOST_SLICES = 80
"""The network never reads more of one volume."""

_STEP_MM = 6.0
_FEWEST_SWEPT = 20
_CLOSER_MM = 4.0  # Between the slices through a finding.
_RIM_MM = 3.0
_MOST_CLOSER, _MOST_ACROSS = 10, 12  # For one finding: in the main plane, and in each other.
_SMALLEST_AREA = 0.12  # Of the largest cross-section. The network never learned from less.
_GLANCE = 5


@dataclass(frozen=True, eq=False)
class Sample:
    """The slices of one head that have been read. It holds no network, so it can be pickled.

    Attributes:
        readings: For each axis that can be read, the main one first, by cell.
        covered: For each axis, the cells that were read or lie between neighbours that were.
    """

    head: Head
    readings: dict[int, dict[int, Reading]]
    covered: dict[int, Mask]

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes along which slices can be read, the main one first."""
        return tuple(self.readings)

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


class Sampler:
    """Chooses the slices of one head, and adds their readings to `sample`."""

    def __init__(self, model: Model, head: Head) -> None:
        self.model, self.head = model, head
        self.axes = head.axes if model.outlines else head.axes[:1]
        self.sample = Sample(
            head,
            {axis: {} for axis in self.axes},
            {axis: np.zeros(len(head.grid[axis]), bool) for axis in self.axes},
        )
        self._readable = {axis: head.areas(axis) >= _SMALLEST_AREA for axis in self.axes}

    def glance(self, axis: int) -> list[Reading]:
        """Read a few slices from the middle half of the head, which the sweep can use again."""
        cells = self._swept(axis)
        middle = _evenly(cells[len(cells) // 4 : len(cells) - len(cells) // 4], _GLANCE)
        return list(self._read(axis, middle).values())

    def sweep(self) -> dict[int, Reading]:
        """Read the whole head coarsely in the main plane. Returns readings by cell, in order."""
        axis = self.axes[0]
        self.sample.covered[axis][self._readable[axis]] = True
        return self._read(axis, self._swept(axis))

    def keep_to_main_plane(self) -> None:
        """Read no other plane from now on."""
        for axis in self.axes[1:]:
            del self.sample.readings[axis], self.sample.covered[axis]
        self.axes = self.axes[:1]

    def restrict(self, cells: range) -> None:
        """Disregard whatever lies outside a stretch of the main axis."""
        covered = self.sample.covered[self.axes[0]]
        covered[: cells.start] = covered[cells.stop :] = False

    def examine(self, box: Box) -> bool:
        """Read more slices through a finding, in every plane. False if too few are left."""
        plans = {axis: self._plan(axis, box[axis]) for axis in self.axes}
        spent = sum(map(len, self.sample.readings.values()))
        if spent + sum(len(wanted) for _, wanted in plans.values()) > MOST_SLICES:
            return False
        for axis, (cells, wanted) in plans.items():
            self._read(axis, wanted)
            self.sample.covered[axis][cells] = True
        return True

    def _swept(self, axis: int) -> list[int]:
        cells = np.flatnonzero(self._readable[axis])
        step = max(1, int(1.05 * _STEP_MM / self.head.cell_mm[axis]))
        count = ceil((len(cells) - 1) / step) + 1
        one_finding = _MOST_CLOSER + _MOST_ACROSS * len(self.axes[1:])
        return _evenly(cells, min(max(count, _FEWEST_SWEPT), MOST_SLICES - one_finding))

    def _plan(self, axis: int, span: slice) -> tuple[NDArray[np.intp], list[int]]:
        """Return the cells of a finding and its rim along one axis, and those to read."""
        main = axis == self.axes[0]
        cell_mm, covered = self.head.cell_mm[axis], self.sample.covered[axis]
        rim = round(_RIM_MM / cell_mm)
        cells = np.flatnonzero(covered if main else self._readable[axis])
        cells = cells[(cells >= span.start - rim) & (cells < span.stop + rim)]
        known = np.isin(cells, list(self.sample.readings[axis])) if main else covered[cells]
        count = ceil(np.sum(~known) * cell_mm / _CLOSER_MM) + 1
        return cells, _evenly(cells[~known], min(count, _MOST_CLOSER if main else _MOST_ACROSS))

    def _read(self, axis: int, cells: Sequence[int]) -> dict[int, Reading]:
        readings, spacing = self.sample.readings[axis], self.head.upright.pixel_spacing(axis)
        for cell in cells:
            if cell not in readings:
                readings[cell] = read_slice(self.model, self.head.cut(axis, cell), spacing)
        return {cell: readings[cell] for cell in cells}


def interpolate(values: Values, axis: int, known: Sequence[int], wanted: Sequence[int]) -> Values:
    """Resample one axis linearly, from the positions that are known to those that are wanted."""
    weights = np.array([np.interp(wanted, known, unit) for unit in np.eye(len(known))], np.float32)
    return np.moveaxis(np.tensordot(weights, values, (0, axis)), 0, axis)


def _evenly(cells: Iterable[int], count: int) -> list[int]:
    """Pick up to `count` cells, the first and the last among them."""
    pool = [int(cell) for cell in cells]
    return [pool[round(at)] for at in np.linspace(0, len(pool) - 1, min(count, len(pool))).tolist()]
