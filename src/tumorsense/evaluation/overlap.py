"""How well a predicted mask matches its reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Overlap:
    """One region's score. Without geometry there are no millimetres or millilitres.

    Attributes:
        dice: 0 for a miss. None if both masks are empty.
        hd95_mm: None if either mask is empty.
    """

    dice: float | None
    hd95_mm: float | None = None
    reference_ml: float | None = None
    predicted_ml: float | None = None

    def missed(self) -> Overlap:
        """Return the score of an empty prediction against the same reference."""
        dice = None if self.reference_ml == 0 else 0.0
        return Overlap(dice, None, self.reference_ml, self.predicted_ml and 0.0)


def overlap(reference: Mask, predicted: Mask, affine: NDArray[np.float64] | None = None) -> Overlap:
    """Score two masks on one grid. `affine` maps a volume's indices to millimetres."""
    true, found = int(np.count_nonzero(reference)), int(np.count_nonzero(predicted))
    both = int(np.count_nonzero(reference & predicted))
    dice = 2 * both / (true + found) if true + found else None
    if affine is None or reference.ndim != 3:
        return Overlap(dice)
    voxel_ml = abs(float(np.linalg.det(affine[:3, :3]))) / 1000
    distance = hd95(reference, predicted, affine) if true and found else None
    return Overlap(dice, distance, true * voxel_ml, found * voxel_ml)


def hd95(one: Mask, other: Mask, affine: NDArray[np.float64]) -> float:
    """Return the larger of the two 95th percentiles of distance from one surface to the other."""
    a, b = (_surface(mask) @ affine[:3, :3].T for mask in (one, other))
    return max(float(np.percentile(KDTree(to).query(at)[0], 95)) for at, to in ((a, b), (b, a)))


def _surface(mask: Mask) -> NDArray[np.intp]:
    (box,) = ndimage.find_objects(mask.view(np.uint8))
    inside = mask[box]
    edge = np.argwhere(inside & ~ndimage.binary_erosion(inside))
    return edge + np.array([side.start for side in box])
