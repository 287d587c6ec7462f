"""Outlines and heatmaps on the coarse grid, and their way to the scan's own voxels.

An outline on the grid is a map of log-odds that is positive inside it, so that its contour can be
interpolated.
"""

from functools import partial

import numpy as np
from scipy import ndimage

from tumorsense.preprocess.volume import Head
from tumorsense.runtime.explain import FAINT, Mask, Values, grad_cam
from tumorsense.runtime.reading import Reading
from tumorsense.runtime.volume.fusion import FLOOR, NEIGHBOURS, Fused, components
from tumorsense.runtime.volume.sampling import Box, Sample, interpolate

_EDGE = -0.5  # The log-odds of the outline. Just under even, since averaging wears a lesion down.
_LEVELS = 256


def outline_findings(fused: Fused) -> Values:
    """Outline the strongest finding, and each other that is a tumour on its own evidence."""
    above = fused.odds - min(_EDGE, float(fused.odds[fused.peak]) - FAINT)
    inside = np.zeros(above.shape, bool)
    for rank, (support, box, cells) in enumerate(components(above > 0, fused.support)):
        if rank and support < 0:
            break
        inside[box] |= cells
    return np.where(inside, above, -np.abs(above))


def region_odds(sample: Sample, index: int) -> Values:
    """Return a region's log-odds, averaged in each place over the planes that were read there."""
    draw = partial(_region, index=index)
    main, *others = sample.axes
    planes = [sample.gather(main, draw, FLOOR), *(sample.gather(a, draw, np.nan) for a in others)]
    return np.asarray(np.nanmean(planes, axis=0), np.float32)


def _region(reading: Reading, index: int) -> Values:
    assert reading.outputs.regions is not None
    return reading.placement.to_slice(reading.outputs.regions[index].clip(FLOOR, -FLOOR), FLOOR)


def touching(inside: Mask, seeds: Mask) -> Mask:
    """Return the connected parts of `inside` that hold a seed."""
    parts, count = ndimage.label(inside, NEIGHBOURS)
    return np.asarray((np.bincount(parts[seeds & inside], minlength=count + 1) > 0)[parts])


def fused_grad_cam(sample: Sample, index: int) -> Values:
    """Return a type's Grad-CAM on the grid, summed over planes and not yet scaled."""
    heat = np.zeros(sample.head.tissue.shape, np.float32)
    for axis in sample.axes:
        heat += sample.gather(axis, partial(grad_cam, index=index), 0)
    return heat


def draw_mask(head: Head, outline: Values) -> Mask:
    """Return an outline's mask in the file's own voxel order."""
    stored, upright = head.blank(bool)
    for box in ndimage.find_objects(ndimage.label(outline > 0, NEIGHBOURS)[0]):
        voxels, values = enlarged(head, outline, box)
        upright[voxels] |= values > 0
    return stored


def draw_heatmap(head: Head, heat: Values) -> Values:
    """Return the heatmap in the file's own voxel order."""
    stored, upright = head.blank(np.float32)
    for box in ndimage.find_objects((heat > 0).view(np.uint8)):
        voxels, values = enlarged(head, heat, box)
        values *= _LEVELS  # In few levels, the NIfTI file is many times smaller.
        np.divide(np.floor(values, out=values), _LEVELS, out=upright[voxels])
    return stored


def enlarged(head: Head, values: Values, box: Box) -> tuple[Box, Values]:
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
