"""Lesions and the heatmap, carried from the coarse grid to the scan's own voxels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tumorsense.preprocess.volume import Head
from tumorsense.runtime.explain import grad_cam
from tumorsense.runtime.volume.fusion import NEIGHBOURS, Fused, regions
from tumorsense.runtime.volume.sampling import Box, Survey, Values, interpolate

_EDGE = -0.5  # The log-odds of the outline. Just under even, since averaging wears a lesion down.
_FAINT = 1.5  # A faint finding is outlined this far below its peak instead.
_LEVELS = 256


class Part(NamedTuple):
    """One lesion: `evidence` fills `box` of the upright volume, and is zero outside the lesion."""

    box: Box
    evidence: NDArray[np.uint8]


def outline(head: Head, fused: Fused) -> tuple[NDArray[np.bool_], list[Part]]:
    """Return the lesions' cells on the grid, and each lesion's voxels, largest first."""
    above = fused.odds - min(_EDGE, float(fused.odds[fused.peak]) - _FAINT)
    inside = np.zeros(above.shape, bool)
    parts = []
    for rank, (support, box, cells) in enumerate(regions(above > 0, fused.support)):
        if rank and support < 0:  # A further lesion must be a tumour on its own evidence.
            break
        own = np.zeros(above.shape, bool)
        own[box] = cells
        inside |= own
        voxels, values = _enlarged(head, np.where(own, above, -np.abs(above)), box)
        parts.append(Part(voxels, np.ceil(values.clip(0, 255)).astype(np.uint8)))
    return inside, sorted(parts, key=lambda part: -np.count_nonzero(part.evidence))


def draw_mask(head: Head, parts: Sequence[Part]) -> NDArray[np.bool_]:
    """Return the mask in the file's own voxel order."""
    stored, upright = head.blank(bool)
    for part in parts:
        upright[part.box] |= part.evidence > 0
    return stored


def fused_grad_cam(survey: Survey, label: str, inside: NDArray[np.bool_]) -> Values:
    """Return the slices' Grad-CAM summed over planes, on the grid, with its peak at 1 `inside`.

    Patches that touch no lesion are findings that the fusion dismissed, and are left out.
    """
    heat = np.zeros(inside.shape, np.float32)
    for axis in survey.axes:
        heat += survey.gather(axis, lambda read: grad_cam(read.raw, label, read.placement), 0)
    patches, count = ndimage.label(heat > 0, NEIGHBOURS)
    heat *= (np.bincount(patches[inside], minlength=count + 1) > 0)[patches]
    if (peak := heat[inside].max()) > 0:
        heat /= peak
    return np.where(inside, heat, np.minimum(heat, np.float32(0.99)))


def draw_heatmap(head: Head, heat: Values) -> Values:
    """Return the heatmap in the file's own voxel order."""
    stored, upright = head.blank(np.float32)
    for box in ndimage.find_objects((heat > 0).view(np.uint8)):
        voxels, values = _enlarged(head, heat, box)
        values *= _LEVELS  # In few levels, the NIfTI file is many times smaller.
        np.divide(np.floor(values, out=values), _LEVELS, out=upright[voxels])
    return stored


def _enlarged(head: Head, values: Values, box: Box) -> tuple[Box, Values]:
    """Interpolate a box of cells, with a rim of one cell, to every voxel that it spans."""
    rimmed = tuple(slice(max(0, cells.start - 1), cells.stop + 1) for cells in box)
    values, voxels = values[rimmed], []
    for axis, (grid, cells) in enumerate(zip(head.grid, rimmed, strict=True)):
        known = grid[cells]
        stop = min(known[-1] + grid.step, head.pixels.shape[axis])
        stop = stop if cells.stop > len(grid) else known[-1] + 1
        values = interpolate(values, axis, known, range(known[0], stop))
        voxels.append(slice(known[0], stop))
    return tuple(voxels), values
