"""Sorting a series' images into stacks of parallel slices, and placing those on a grid."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.upright import PLANES
from tumorsense.readers.dicom.frames import Frame

_PARALLEL = 0.01  # The most that direction cosines, and pixel sizes in mm, differ in a stack.
_SAME_PLACE_MM = 0.05
_ROUNDING_MM = 0.25  # A copy can lie this far from its original, unless the slices are as close.
_OFF_GRID = 0.3  # Of a step. Rounded positions stay within this.
_MOST_COPIES = 7
_LEAST_TIME_POINTS = 3  # Two are taken for two scans, such as before and after contrast.

Place = list[Frame]
"""The image at one position, then any copies of it. Empty where the series lacks a slice."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel slices in order along their normal.

    Attributes:
        places: One for each slice of the volume.
        affine: As `Scan.affine`, but that a lone slice is 1 mm thick. None if there is no grid.
        time_points: More than 1 for a series that was repeated over time.
    """

    places: list[Place]
    affine: NDArray[np.float64] | None
    time_points: int = 1

    @property
    def first(self) -> Frame:
        """An image that stands for them all."""
        return self.places[0][0]

    @property
    def plane(self) -> str | None:
        """The nearest of PLANES, if the slices state their direction."""
        if self.first.orientation is None:
            return None
        return PLANES[2 - int(np.argmax(np.abs(_axes(self.first.orientation)[0])))]


def stacks_of(frames: Iterable[Frame]) -> Iterator[Stack]:
    """Split one series by size, direction, image type and echo, and order each part."""
    for group in _parallel_groups(frames):
        if group[0].orientation is None or not _has_positions(group):
            group.sort(key=lambda frame: (frame.instance, frame.file.name, frame.number))
            yield Stack(_distinct(group), None)
            continue
        axes = _axes(group[0].orientation)
        places = [_distinct(images) for images in _by_position(group, axes[0])]
        repeats = median_low(map(len, places))
        if len(places) == 1 and len({copies[0].moment for copies in places[0]}) == 1:
            repeats = 1
        if repeats == 2:
            yield _on_grid([images[0] for images in places], axes)
            yield _on_grid([_joined(images[1:]) for images in places if images[1:]], axes)
        else:
            time_points = repeats if repeats >= _LEAST_TIME_POINTS else 1
            yield _on_grid([_joined(images) for images in places], axes, time_points)


def _parallel_groups(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    kinds: dict[Hashable, list[Frame]] = defaultdict(list)
    for frame in frames:
        known = frame.position is None, frame.orientation is None, frame.spacing is None
        kinds[frame.shape, frame.image_type, frame.echo, known].append(frame)
    for alike in kinds.values():
        geometry = np.array([(0, *(one.orientation or ()), *(one.spacing or ())) for one in alike])
        rest = np.arange(len(alike))
        while rest.size:
            near = np.abs(geometry[rest] - geometry[rest[0]]).max(axis=1) <= _PARALLEL
            yield [alike[index] for index in rest[near]]
            rest = rest[~near]


def _has_positions(group: list[Frame]) -> bool:
    """Whether positions are given, and are not one stand-in that an anonymiser left on all."""
    first = group[0]
    if first.position is None:
        return False
    if len(_distinct(group)) == 1 or any(one.position != first.position for one in group):
        return True
    at_once = all(one.moment == first.moment for one in group)
    return any(first.position) and not (at_once and len(group) > _MOST_COPIES)


def _axes(orientation: tuple[float, ...]) -> NDArray[np.float64]:
    """Return the unit LPS directions of (slice, row, column) as rows, made exactly square."""
    across, down = np.reshape(orientation, (2, 3))
    normal = np.cross(across, down)
    axes = np.array([normal, np.cross(normal, across), across])
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def _by_position(frames: list[Frame], normal: NDArray[np.float64]) -> Iterator[list[Frame]]:
    """Yield the images at each position in the order they were taken."""
    heights = np.array([frame.position for frame in frames]) @ normal
    order = np.argsort(heights, kind="stable")
    gaps = np.diff(heights[order])
    steps = gaps[gaps > _SAME_PLACE_MM]
    step = float(np.percentile(steps, 75)) if steps.size else 0.0
    near = np.clip(_OFF_GRID * step, _SAME_PLACE_MM, _ROUNDING_MM)
    for same in np.split(order, np.flatnonzero(gaps > near) + 1):
        yield sorted((frames[index] for index in same), key=lambda one: (one.moment, one.instance))


def _distinct(frames: list[Frame]) -> list[Place]:
    """Gather the copies of each image."""
    copies: dict[Hashable, Place] = defaultdict(list)
    for frame in frames:
        copies[frame.uid or frame.file.name, frame.number, frame.instance].append(frame)
    return list(copies.values())


def _joined(images: list[Place]) -> Place:
    return [frame for copies in images for frame in copies]


def _on_grid(places: list[Place], axes: NDArray[np.float64], time_points: int = 1) -> Stack:
    """Find even steps through the positions, and leave room for the slices that are missing."""
    if (spacing := places[0][0].spacing) is None:
        return Stack(places, None, time_points)
    positions = np.array([place[0].position for place in places])
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = axes.T * (1, *spacing), positions[0]
    if len(places) == 1:
        return Stack(places, affine, time_points)
    offsets = positions - positions[0]
    if (indices := _indices(offsets @ axes.T, spacing)) is None:
        return Stack(places, None, time_points)
    step = offsets[-1] / indices[-1]
    # A stack that drifts sideways by less than half a pixel in all is square but for rounding.
    sheared = (np.abs(axes[1:] @ offsets[-1]) > np.divide(spacing, 2)).any()
    affine[:3, 0] = step if sheared else axes[0] * (step @ axes[0])
    found = dict(zip(indices.tolist(), places, strict=True))
    return Stack([found.get(index, []) for index in range(indices[-1] + 1)], affine, time_points)


def _indices(offsets: NDArray[np.float64], spacing: tuple[float, ...]) -> NDArray[np.int64] | None:
    """Number the slices on an even grid, if they fill over half of one.

    Args:
        offsets: The millimetres from the first slice to each, along (slice, row, column).
        spacing: The size of a pixel.
    """
    gaps = np.diff(offsets[:, 0])
    for steps in (np.ones_like(gaps), np.rint(gaps / median_low(gaps))):
        indices = np.concatenate([[0], np.cumsum(steps)])
        step = offsets[-1] / indices[-1]
        errors = np.abs(offsets - np.outer(indices, step))
        on_grid = (errors <= (_OFF_GRID * step[0], *spacing)).all()
        if on_grid and steps.min() >= 1 and indices[-1] < 2 * len(indices):
            return indices.astype(np.int64)
    return None
