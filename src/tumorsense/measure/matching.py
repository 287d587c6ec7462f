"""Which lesions on one date are which on another."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tumorsense.core.segmentation import Segmentation
from tumorsense.core.upright import Upright
from tumorsense.measure.lesions import components
from tumorsense.measure.resample import moved

_NEAR_MM = 3.0  # Registration and the brain itself shift by about this much.


class Match(NamedTuple):
    """The places of lesions in each date's list. Several if they merged or split; maybe none."""

    before: tuple[int, ...]
    after: tuple[int, ...]


def lesion_points(segmentation: Segmentation) -> list[NDArray[np.float64]]:
    """Return each lesion's voxels as rows of LPS millimetres, in the order of `find_lesions`."""
    affine = segmentation.scan.affine
    assert affine is not None
    upright = Upright.of(affine)
    mask = upright.apply(segmentation.mask)
    points = []
    for box, inside in components(mask):
        voxels: Any = np.argwhere(inside) + np.array([side.start for side in box])
        stored = np.transpose(upright.stored_voxel(voxels.T, mask.shape))
        points.append(moved(stored, affine))
    return points


def match(
    before: list[NDArray[np.float64]], after: list[NDArray[np.float64]], voxel_mm: float
) -> list[Match]:
    """Group the lesions that overlap or nearly touch. Both lists are in one patient space.

    Args:
        before: From `lesion_points`, as is `after`.
        after: The later date's.
        voxel_mm: The longest side of a voxel on either date.
    """
    links = np.zeros((2, 0), int)
    if before and after:
        reach = max(_NEAR_MM, 0.75 * voxel_mm)
        links = np.hstack([_nearest(before, after, reach), _nearest(after, before, reach)[::-1]])
        links[1] += len(before)
    count = len(before) + len(after)
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(count, count))
    groups, numbers = connected_components(graph, directed=False)
    earlier, later = numbers[: len(before)], numbers[len(before) :]
    return [
        Match(*(tuple(np.flatnonzero(date == group).tolist()) for date in (earlier, later)))
        for group in range(groups)
    ]


def _nearest(
    lesions: list[NDArray[np.float64]], others: list[NDArray[np.float64]], reach: float
) -> NDArray[np.int64]:
    """Return, for each voxel that has another within reach, the places of their two lesions."""
    owners = [np.repeat(range(len(date)), list(map(len, date))) for date in (lesions, others)]
    tree = KDTree(np.concatenate(others), balanced_tree=False, compact_nodes=False)
    gaps, nearest = tree.query(np.concatenate(lesions), distance_upper_bound=reach)
    near = np.isfinite(gaps)
    return np.array([owners[0][near], owners[1][nearest[near]]])
