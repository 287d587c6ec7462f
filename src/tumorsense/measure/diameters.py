"""The diameters of a shape in one slice.

Points are complex numbers in millimetres, column + i·row, since those turn easily.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Spacing = tuple[float, float]
"""The (row, column) millimetres of a pixel."""

_PIXEL_EDGES = np.array([[-0.5, 0], [0.5, 0], [0, -0.5], [0, 0.5]])
_MOST_POINTS = 64  # Of an edge. A line between two of them is within 1% of the longest.
_MOST_SAMPLES = 384  # Along a line.
_AT_ONCE = 128
_SLICES_TRIED = 5
_PINHOLE_MM2 = 10.0  # A smaller hole is noise in the mask, and no cavity.


class Line(NamedTuple):
    """A length, and its two ends as (row, column). Pixel centres are whole numbers."""

    mm: float
    ends: NDArray[np.float64]


class Cross(NamedTuple):
    """Two lines at right angles in one slice of a stack."""

    slice: int
    long: Line
    short: Line

    @property
    def product(self) -> float:
        """In square millimetres."""
        return self.long.mm * self.short.mm


def calipers(mask: NDArray[np.uint8], spacing: Spacing) -> tuple[float, float]:
    """Return a (row, column) shape's longest diameter and its full width across it, in mm."""
    hull = _hull(mask)
    centres = hull @ _to_plane(spacing)
    chords = (centres[:, None] - centres).ravel()
    turn = np.exp(-1j * np.angle(chords[np.abs(chords).argmax()]))
    edges = (hull[:, None] + _PIXEL_EDGES) @ _to_plane(spacing) * turn
    across, longest = sorted(float(np.ptp(part)) for part in (edges.real, edges.imag))
    return longest, across


def largest_cross(slices: NDArray[np.uint8], spacing: Spacing) -> Cross:
    """Return RANO's diameters in a (slice, row, column) stack that is not empty.

    In each of the largest slices, they are the longest line that stays inside the shape and the
    longest that crosses it at right angles, so neither spans a cavity. The largest product wins.
    """
    areas = np.count_nonzero(slices, axis=(1, 2))
    largest = [int(at) for at in np.argsort(-areas, kind="stable")[:_SLICES_TRIED] if areas[at]]
    crosses = (
        Cross(at, *_cross(_without_pinholes(slices[at], spacing), spacing)) for at in largest
    )
    return max(crosses, key=lambda cross: round(cross.product, 6))


def _without_pinholes(mask: NDArray[np.uint8], spacing: Spacing) -> NDArray[np.uint8]:
    outside = np.pad(mask == 0, 1, constant_values=True).view(np.uint8)
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(outside, connectivity=4)
    small = stats[:, cv2.CC_STAT_AREA] * np.prod(spacing) < _PINHOLE_MM2
    small[numbers[0, 0]] = False
    return np.asarray((mask > 0) | small[numbers[1:-1, 1:-1]], np.uint8)


def _cross(mask: NDArray[np.uint8], spacing: Spacing) -> tuple[Line, Line]:
    start, end = _longest_chord(mask, spacing)
    along = np.exp(1j * np.angle(end - start))
    # The chord joins pixel centres, and a diameter runs on to the pixels' edges.
    rim = along * np.max((_PIXEL_EDGES @ _to_plane(spacing) / along).real)
    reach = np.hypot(*np.multiply(mask.shape, spacing))
    count = min(_MOST_SAMPLES // 2, int(4 * reach / min(spacing)))
    step = reach / count
    offsets = (np.arange(count) + 0.5) * step * along * 1j
    feet = np.linspace(start, end, _MOST_POINTS + 1)[:, None]
    ahead, behind = (
        np.logical_and.accumulate(_inside(mask, feet + way * offsets, spacing), axis=1).sum(axis=1)
        for way in (1, -1)
    )
    widest = np.flatnonzero(ahead + behind == (ahead + behind).max())
    at = widest[len(widest) // 2]
    across = feet[at] + np.array([-behind[at], ahead[at]]) * step * along * 1j
    lines = (_line(ends, spacing) for ends in (np.array([start - rim, end + rim]), across))
    short, long = sorted(lines, key=lambda line: line.mm)
    return long, short


def _longest_chord(mask: NDArray[np.uint8], spacing: Spacing) -> tuple[complex, complex]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    sets = _hull(mask), np.concatenate(contours).reshape(-1, 2)
    thinned = np.concatenate([each[:: 1 + len(each) // _MOST_POINTS] for each in sets])
    points = np.unique(thinned @ _to_plane(spacing))
    starts, ends = (points[index] for index in np.triu_indices(len(points)))
    order = np.argsort(-np.abs(ends - starts), kind="stable")
    shares = np.linspace(0, 1, min(_MOST_SAMPLES, 2 * max(mask.shape)))
    for batch in np.split(order, range(_AT_ONCE, len(order), _AT_ONCE)):
        samples = starts[batch, None] + (ends - starts)[batch, None] * shares
        if (fits := batch[_inside(mask, samples, spacing).all(axis=1)]).size:
            break  # At the latest with a chord from a point to itself.
    return starts[fits[0]], ends[fits[0]]


def _inside(
    mask: NDArray[np.uint8], points: NDArray[np.complex128], spacing: Spacing
) -> NDArray[np.bool_]:
    columns, rows = points.real / spacing[1], points.imag / spacing[0]
    found = cv2.remap(mask, columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_NEAREST)
    return np.asarray(found > 0)


def _line(ends: NDArray[np.complex128], spacing: Spacing) -> Line:
    return Line(float(abs(ends[1] - ends[0])), np.column_stack([ends.imag, ends.real]) / spacing)


def _hull(mask: NDArray[np.uint8]) -> NDArray[np.int32]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.convexHull(np.concatenate(contours)).reshape(-1, 2), np.int32)


def _to_plane(spacing: Spacing) -> NDArray[np.complex128]:
    return np.array([spacing[1], 1j * spacing[0]])
