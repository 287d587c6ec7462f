"""Pixels that are plainly not MRI. Unlike DICOM, their formats have no modality to say so."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLED_LINES = 32  # Along each of two axes.
_FEWEST_GREYS, _MOST_LABELS = 7, 256
_AIR_GREYS = 16  # One in so many.
_IN_THREE_GREYS = 0.95
_AIR_HU = (-1050, -950)
_SOFT_TISSUE_HU = (-150, 150)


def not_mri(pixels: NDArray[Any]) -> str | None:
    """Return why these voxels must not be analysed, if they are a label map or CT."""
    lines = pixels[tuple(slice(None, None, 1 + n // _SAMPLED_LINES) for n in pixels.shape[:-1])]
    if _is_label_map(lines):
        return "It is a label map, not a scan."
    if _is_hounsfield(lines):
        return "It is CT, not MRI: its values are Hounsfield units."
    return None


def not_a_slice(pixels: NDArray[Any], small: NDArray[np.uint8]) -> str | None:
    """Return why a picture must not be analysed, if it is a mask or noise. `small` samples it."""
    counts = np.bincount(small.ravel() >> 3, minlength=32)[3:]  # The darkest are background.
    # JPEG blurs the edges of a mask, but leaves most of it in a few flat greys.
    if np.sort(counts)[-3:].sum() > _IN_THREE_GREYS * counts.sum():
        return "It is a mask or a drawing, not a scan: it has only a few flat greys."
    rows = pixels[:: 1 + len(pixels) // 8].astype(np.float64).ravel()
    steps, spread = rows[1:] - rows[:-1], rows - rows.mean()
    # It is twice where neighbours have nothing in common. Fine print comes close, on a flat page.
    if steps @ steps > 1.6 * (spread @ spread) and np.mean(steps == 0) < 0.25:
        return "It is noise, not a scan."
    return None


def _is_label_map(lines: NDArray[Any]) -> bool:
    """Whether it holds a few values, in flat patches."""
    values = np.unique(lines)
    if not 1 < len(values) <= _MOST_LABELS:
        return False
    ranks = np.searchsorted(values, lines)
    steps = np.abs(np.diff(ranks))
    # Air is flat in a scan too, and rounding can spread it over the few darkest of many greys.
    tissue = ranks > len(values) // _AIR_GREYS
    inside = tissue[..., 1:]
    if 2 * np.count_nonzero(steps[inside]) >= inside.sum():
        return False
    # A scan in few greys has flat patches too, but passes from each grey to the next.
    edges = steps[inside & tissue[..., :-1] & (steps > 0)]
    return len(values) < _FEWEST_GREYS or bool(2 * np.sum(edges == 1) <= edges.size)


def _is_hounsfield(lines: NDArray[Any]) -> bool:
    """Whether there is air at -1000, and most of what is denser is near water's 0."""
    body = lines[lines > _AIR_HU[1] / 2]
    return _share(lines, *_AIR_HU) > 0.03 and _share(body, *_SOFT_TISSUE_HU) > 0.5


def _share(values: NDArray[Any], low: int, high: int) -> float:
    return float(np.count_nonzero((low <= values) & (values <= high)) / max(1, values.size))
