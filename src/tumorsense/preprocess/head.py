"""Finding the head in a picture, past margins, frames and captions."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Box = tuple[slice, slice]

_FLAT = 0.06  # A line that varies by less than this share of the grey range is margin.
_TISSUE = 0.12  # Tissue is brighter than this share of the grey range.
_THUMBNAIL = 96
_OPENING = np.ones((3, 3), np.uint8)


def grey_range(pixels: NDArray[Any]) -> tuple[float, float]:
    """Return the darkest and brightest grey, ignoring the extreme 0.5% at each end."""
    step = max(1, int(np.sqrt(pixels.size) / 80))
    sample = np.sort(pixels[::step, ::step].astype(np.float32), axis=None)
    skip = sample.size // 200
    return float(sample[skip]), float(sample[-1 - skip])


def head_box(pixels: NDArray[Any]) -> Box:
    """Return the rows and columns that hold the head, or the whole picture if nothing stands out.

    Args:
        pixels: Shape (row, column); uint8 or float32.
    """
    top = left = 0
    # A screenshot can nest margins: a white page, a grey viewer, then black air.
    for _ in range(3):
        rows, columns = _inside_margin(pixels)
        inner = pixels[rows, columns]
        if inner.shape == pixels.shape:
            break
        pixels, top, left = inner, top + rows.start, left + columns.start
    rows, columns = _around_tissue(pixels)
    return (
        slice(top + rows.start, top + rows.stop),
        slice(left + columns.start, left + columns.stop),
    )


def _inside_margin(pixels: NDArray[Any]) -> Box:
    low, high = grey_range(pixels)
    level = high - 0.1 * (high - low)
    white = (pixels > (int(level) if pixels.dtype == np.uint8 else level)).view(np.uint8)
    spans = []
    for axis in (1, 0):
        varies = np.ptp(pixels, axis=axis) > _FLAT * (high - low)
        # Captions and JPEG ringing keep a white margin from being flat.
        whites = cv2.reduce(white, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        mostly_white = whites > 0.8 * pixels.shape[axis]
        content = np.flatnonzero(varies & ~mostly_white)
        if content.size < 8:
            spans.append(slice(0, varies.size))
        else:
            spans.append(slice(int(content[0]), int(content[-1]) + 1))
    return spans[0], spans[1]


def _around_tissue(pixels: NDArray[Any]) -> Box:
    height, width = pixels.shape
    small = cv2.resize(pixels.astype(np.float32), (2 * _THUMBNAIL, 2 * _THUMBNAIL))
    small = cv2.resize(small, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    low, high = grey_range(small)
    tissue = (small > low + _TISSUE * (high - low)).astype(np.uint8)
    opened = cv2.morphologyEx(tissue, cv2.MORPH_OPEN, _OPENING, borderValue=0)
    stats = cv2.connectedComponentsWithStats(opened)[2][1:]
    if not len(stats):
        return slice(0, height), slice(0, width)
    x, y, across, down, _ = stats[stats[:, 4] >= 0.1 * stats[:, 4].max()].T
    return _span(y.min(), (y + down).max(), height), _span(x.min(), (x + across).max(), width)


def _span(start: int, stop: int, length: int) -> slice:
    """Scale a thumbnail's span to the picture, with room for a thin scalp that opening removed."""
    room = 0.04 * (stop - start)
    scale = length / _THUMBNAIL
    return slice(max(0, int((start - room) * scale)), min(length, int((stop + room) * scale) + 1))
