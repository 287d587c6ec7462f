"""Rigid registration of two volumes of one head, in any sequences, with a check of the result.

The search maximises mutual information. The check asks whether edges then run the same way in
both, so it does not share the search's blind spots.
"""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.scan import Scan
from tumorsense.measure.resample import moved, resample

Matrix = NDArray[np.float64]

_VOXEL_MM = 3.0
_MOST_VOXELS = 100  # Along an axis.
_FEWEST_VOXELS = 8
_TISSUE = 0.12  # Of the grey range.
_SAMPLES = 4000
_HEAD_RADIUS_MM = 70.0
_STILL_MM = 1.0  # Less is within the search's own error, so the headers stand.
_LEAST_OVERLAP = 0.5  # Of the smaller head.
_ASIDE_MM = 3.7 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
# One head in two sequences or on two dates gives 0.3 to 0.7, and two heads about 0.1 at most.
_LEAST_AGREEMENT, _SURE_AGREEMENT = 0.18, 0.27
_REAL_GAIN = 0.02


class RegistrationError(TumorSenseError):
    """Two scans could not be aligned. The message is a sentence that names neither."""


@dataclass(frozen=True, eq=False)
class Registration:
    """How one scan lies in another.

    Attributes:
        matrix: Shape (4, 4); from the fixed scan's LPS millimetres to the moving scan's.
        moved_mm: The furthest that it takes a part of the brain from where the headers put it.
        agreement: How much better edges line up there than 6 mm aside, from 0 by chance to 1.
    """

    matrix: Matrix = field(repr=False)
    moved_mm: float
    agreement: float


def register(fixed: Scan, moving: Scan) -> Registration:
    """Find where the head of `fixed` lies in `moving`. Pass `matrix` to `resample`.

    Raises:
        RegistrationError: If either is no volume with geometry, or the result fails its check.
    """
    fixed, moving = _coarse(fixed), _coarse(moving)
    centre = _centre(fixed)
    best = Registration(np.eye(4), 0.0, _agreement(fixed, moving, np.eye(4)))
    for shift in (np.zeros(3), _centre(moving) - centre):
        with suppress(RuntimeError):  # ITK's way of saying that the two have drifted apart.
            matrix = _search(fixed, moving, centre, shift)
            if (distance := _furthest(matrix, centre)) >= _STILL_MM:
                agreement = _agreement(fixed, moving, matrix)
                if agreement > best.agreement + _REAL_GAIN:
                    best = Registration(matrix, distance, agreement)
        if best.agreement >= _SURE_AGREEMENT:
            break
    if best.agreement < _LEAST_AGREEMENT:
        raise RegistrationError("No rigid movement makes the anatomy of the two scans line up.")
    return best


def _coarse(scan: Scan) -> Scan:
    """Return the head from 0 to 1, on cubic voxels along the patient's axes."""
    if scan.affine is None or scan.pixels.ndim < 3:
        raise RegistrationError("Only volumes with geometry can be aligned.")
    spacing = np.linalg.norm(scan.affine[:3, :3], axis=0)
    steps = np.clip(_VOXEL_MM // spacing.round(2).clip(0.01), 1, scan.pixels.shape).astype(int)
    pixels = scan.pixels
    for axis, step in enumerate(steps):
        whole = np.moveaxis(pixels, axis, 0)[: pixels.shape[axis] // step * step]
        pixels = np.moveaxis(whole.reshape(-1, step, *whole.shape[1:]).mean(1, np.float32), 0, axis)
    affine = scan.affine @ _scaling(steps, (steps - 1) / 2)
    low, high = np.percentile(pixels, [0.5, 99.5]).tolist()
    pixels = ((pixels - low) / (high - low or 1)).clip(0, 1)
    places = moved(np.argwhere(pixels > _TISSUE)[::7], affine)
    if not len(places) or np.ptp(places, axis=0).min() < _FEWEST_VOXELS * _VOXEL_MM:
        raise RegistrationError("One of the scans shows too little of the head to be aligned.")
    first, last = places.min(axis=0) - 3 * _VOXEL_MM, places.max(axis=0) + 3 * _VOXEL_MM
    mm = max(_VOXEL_MM, float((last - first).max()) / _MOST_VOXELS)
    shape = np.ceil((last - first) / mm).astype(int)
    grid = Scan(np.empty(shape, bool), affine=_scaling(np.full(3, mm), first))
    # What was not scanned is NaN, so that the end of a slab is not taken for the edge of a head.
    cubic = resample(pixels, Scan(pixels, affine=affine), grid, fill=np.nan)
    return Scan(cubic, affine=grid.affine)


def _search(fixed: Scan, moving: Scan, centre: Matrix, shift: Matrix) -> Matrix:
    transform = sitk.Euler3DTransform(centre.tolist(), 0, 0, 0, shift.tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(24)
    images = [_image(scan, np.nan_to_num(scan.pixels)) for scan in (fixed, moving)]
    near_head = ndimage.binary_dilation(fixed.pixels > _TISSUE, iterations=2)
    near_head &= ~np.isnan(fixed.pixels)
    method.SetMetricFixedMask(_image(fixed, near_head.view(np.uint8)))
    method.SetMetricSamplingStrategy(method.RANDOM)
    shares = [min(1, _SAMPLES * shrink**3 / near_head.sum()) for shrink in (2, 1)]
    method.SetMetricSamplingPercentagePerLevel(shares, seed=1)
    method.SetShrinkFactorsPerLevel([2, 1])
    method.SetSmoothingSigmasPerLevel([1.5 * _VOXEL_MM, 0])
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(3.0, 0.05, 60, 0.6, 1e-9)
    method.SetOptimizerScales([_HEAD_RADIUS_MM**2] * 3 + [1.0] * 3)
    method.SetInitialTransform(transform, inPlace=True)
    method.SetNumberOfWorkUnits(1)  # The sum's order, and so the result, varies with threads.
    method.Execute(*images)
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    matrix[:3, 3] = transform.TransformPoint((0.0, 0.0, 0.0))
    return matrix


def _agreement(fixed: Scan, moving: Scan, matrix: Matrix) -> float:
    """Any two heads have parallel edges, so count only what a small shift would lose."""
    shifted = (matrix @ _scaling(np.ones(3), shift) for shift in _ASIDE_MM)
    chance = max(_edge_match(fixed, moving, each) for each in shifted)
    gain = _edge_match(fixed, moving, matrix) - chance
    return max(0.0, gain / (1 - chance)) if 0 < chance < 1 else 0.0


def _edge_match(fixed: Scan, moving: Scan, matrix: Matrix) -> float:
    """Correlate the directions of edges, whichever side of them is the brighter."""
    placed = resample(moving.pixels, moving, fixed, matrix, np.nan)
    shared = (fixed.pixels > _TISSUE) & (placed > _TISSUE)
    smaller = min(np.count_nonzero(scan.pixels > _TISSUE) for scan in (fixed, moving))
    if shared.sum() < _LEAST_OVERLAP * smaller:
        return 0.0
    first, second = (_edges(pixels, shared) for pixels in (fixed.pixels, placed))
    both = np.sum((first * second).sum(axis=0) ** 2)
    each = [np.sum((edges**2).sum(axis=0) ** 2) for edges in (first, second)]
    return float(both / max(np.sqrt(each[0] * each[1]), 1e-9))


def _edges(pixels: NDArray[np.float32], where: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return gradients that are near unit length at an edge, and short where it is only noise."""
    gradients = np.nan_to_num(np.asarray(np.gradient(pixels))[:, where])
    lengths = np.linalg.norm(gradients, axis=0)
    return np.asarray(gradients / np.hypot(lengths, 0.5 * lengths.mean() + 1e-9), np.float32)


def _furthest(matrix: Matrix, centre: Matrix) -> float:
    points = centre + _HEAD_RADIUS_MM * np.vstack([np.eye(3), -np.eye(3)])
    shifts = moved(points, matrix) - points
    return round(float(np.linalg.norm(shifts, axis=1).max()), 1)


def _centre(scan: Scan) -> Matrix:
    assert scan.affine is not None
    return moved(np.argwhere(scan.pixels > _TISSUE).mean(axis=0), scan.affine)


def _image(scan: Scan, values: NDArray[np.generic]) -> sitk.Image:
    assert scan.affine is not None
    image = sitk.GetImageFromArray(np.ascontiguousarray(values.T))
    image.SetSpacing(scan.affine.diagonal()[:3].tolist())
    image.SetOrigin(scan.affine[:3, 3].tolist())
    return image


def _scaling(factors: NDArray[np.generic], offset: NDArray[np.generic]) -> Matrix:
    matrix = np.diag([*factors, 1.0])
    matrix[:3, 3] = offset
    return np.asarray(matrix, np.float64)
