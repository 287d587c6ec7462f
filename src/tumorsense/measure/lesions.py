"""The lesions of a Segmentation, and their measurements.

Diameters and measurable disease follow RANO 2.0: Wen et al., J Clin Oncol 2023;41(33):5187-5199.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tumorsense.core.segmentation import Lesion, Segmentation, Voxel, bounding_box
from tumorsense.measure.diameters import calipers, largest_cross
from tumorsense.measure.laterality import side_of
from tumorsense.preprocess.volume import Head, find_head

ENHANCING = "enhancing"
"""The region that RANO measures where it is known."""

_SMALLEST_MEASURABLE_MM = 10.0


class Component(NamedTuple):
    """A connected part of a mask: `inside` fills `box` of it."""

    box: tuple[slice, ...]
    inside: NDArray[np.bool_]


def components(mask: NDArray[np.bool_]) -> list[Component]:
    """Return a mask's connected parts, largest first. Voxels that share a corner are joined."""
    bounds = bounding_box(mask)
    if not mask[bounds].size:
        return []
    numbers, _ = ndimage.label(mask[bounds], np.ones((3,) * mask.ndim, bool))
    found = []
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        pairs = zip(bounds, box, strict=True)
        placed = tuple(slice(outer.start + s.start, outer.start + s.stop) for outer, s in pairs)
        found.append(Component(placed, numbers[box] == number))
    return sorted(found, key=lambda each: -np.count_nonzero(each.inside))


def find_lesions(segmentation: Segmentation, head: Head | None = None) -> tuple[Lesion, ...]:
    """Measure each connected part of the mask, largest first. Diameters lie in the main plane.

    Args:
        segmentation: What to measure.
        head: That of its scan, if it has been found already.
    """
    head = head or find_head(segmentation.scan)
    parts = components(head.upright.apply(segmentation.mask))
    return tuple(_measure(segmentation, head, part) for part in parts)


def part_at(mask: NDArray[np.bool_], voxel: Voxel) -> NDArray[np.bool_]:
    """Return the connected part of a mask that holds a voxel. It is empty if none does."""
    part = np.zeros(mask.shape, bool)
    for box, inside in components(mask):
        offsets = [at - side.start for at, side in zip(voxel[-mask.ndim :], box, strict=True)]
        is_in_box = all(0 <= at < end for at, end in zip(offsets, inside.shape, strict=True))
        if is_in_box and inside[*offsets]:
            part[box] = inside
    return part


def _measure(segmentation: Segmentation, head: Head, part: Component) -> Lesion:
    axis, scan = head.axes[0], segmentation.scan
    corner = np.array([side.start for side in part.box])
    slices = _stack(part.inside, axis)
    areas = np.count_nonzero(slices, axis=(1, 2))
    ties = np.flatnonzero(areas == areas.max())
    largest = ties[len(ties) // 2]
    depth = cv2.distanceTransform(np.pad(slices[largest], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inner = np.insert(np.unravel_index(depth.argmax(), depth.shape), axis, largest)
    voxel = head.upright.stored_voxel((inner + corner).tolist(), head.pixels.shape)
    if scan.spacing is None:
        return Lesion(voxel)
    pixel = head.upright.pixel_spacing(axis)
    longest, across = max(calipers(each, pixel) for each in slices)
    lesion = Lesion(voxel, longest_mm=round(longest, 1), perpendicular_mm=round(across, 1))
    if voxel_ml := segmentation.voxel_ml:
        lesion = replace(lesion, volume_ml=round(int(areas.sum()) * voxel_ml, 3))
    if scan.affine is not None:
        centre = corner + _centre(part.inside)
        stored = head.upright.stored_voxel(centre.tolist(), head.pixels.shape)
        left, back, top = (scan.affine @ [*stored, 1])[:3].round(1).tolist()
        lesion = replace(lesion, side=side_of(head, centre), centre_mm=(left, back, top))
    return _with_rano(lesion, segmentation, head, part)


def _with_rano(lesion: Lesion, segmentation: Segmentation, head: Head, part: Component) -> Lesion:
    axis, region, inside = head.axes[0], segmentation.region, part.inside
    if ENHANCING in segmentation.masks:
        enhancing = inside & head.upright.apply(segmentation.masks[ENHANCING])[part.box]
        if enhancing.any():
            region, inside = ENHANCING, enhancing
    slices = _stack(inside, axis)
    cross = largest_cross(slices, head.upright.pixel_spacing(axis))
    long, short = round(cross.long.mm, 1), round(cross.short.mm, 1)
    # Thick slices need a lesion of twice their thickness. An affine gives it with any gap.
    smallest = max(_SMALLEST_MEASURABLE_MM, 2 * head.spacing[axis])
    measurable = short >= smallest and int(slices.any(axis=(1, 2)).sum()) > 1
    return replace(
        lesion,
        rano_long_mm=long,
        rano_short_mm=short,
        rano_product_mm2=round(long * short, 1),
        rano_region=region,
        measurable=measurable if segmentation.voxel_ml else None,
    )


def _stack(inside: NDArray[np.bool_], axis: int) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.moveaxis(inside, axis, 0), np.uint8)


def _centre(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    counts = (mask.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    return np.array([np.average(np.arange(len(count)), weights=count) for count in counts])
