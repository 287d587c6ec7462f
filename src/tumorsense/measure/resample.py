"""Carrying values from one scan's grid to another's, by their geometry."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.scan import Scan

_SAME_VOXELS = 1e-3


def resample(
    values: NDArray[Any],
    source: Scan,
    target: Scan,
    matrix: NDArray[np.float64] | None = None,
    fill: float = 0,
) -> NDArray[Any]:
    """Return values that lie on the source's grid, on the target's. Both need an affine.

    Floats are interpolated. Masks and labels take the nearest voxel, which keeps their volume:
    interpolating and thresholding would wear away half of a thin rim.

    Args:
        values: With the shape of `source.pixels`.
        source: Where they lie.
        target: Where they are wanted.
        matrix: From the target's patient space to the source's, as `register(target, source)`
            finds it. If None, the headers are trusted.
        fill: For what lies outside the source.
    """
    placed = _affine(target) if matrix is None else matrix @ _affine(target)
    to_source: Any = np.linalg.solve(_affine(source), placed)
    shape = target.pixels.shape
    if values.shape == shape and np.allclose(to_source, np.eye(4), atol=_SAME_VOXELS / max(shape)):
        return values
    if values.dtype == bool:
        return _warp(values.view(np.uint8), to_source, shape, fill, nearest=True).view(bool)
    if values.dtype.kind == "f":
        return _warp(values.astype(np.float32, copy=False), to_source, shape, fill)
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return _warp(native, to_source, shape, fill, nearest=True)


def share_inside(mask: NDArray[np.bool_], source: Scan, target: Scan) -> float:
    """Return how much of a mask on the source's grid the target's covers. 1 if it is empty."""
    voxels = np.flatnonzero(mask)
    if not voxels.size:
        return 1.0
    sample = np.unravel_index(voxels[:: 1 + voxels.size // 20_000], _three(mask.shape))
    return in_view(moved(np.transpose(sample), _affine(source)), target)


def in_view(points: NDArray[np.float64], scan: Scan) -> float:
    """Return the share of some points, as rows of LPS millimetres, that a scan covers."""
    voxels = moved(points, np.linalg.inv(_affine(scan)))
    inside = (voxels >= -0.5) & (voxels <= np.array(_three(scan.pixels.shape)) - 0.5)
    return float(inside.all(axis=1).mean())


def moved(points: NDArray[Any], matrix: NDArray[Any]) -> NDArray[np.float64]:
    """Apply a (4, 4) matrix to a point, or to rows of points."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3], np.float64)


def _affine(scan: Scan) -> NDArray[np.float64]:
    if scan.affine is None:
        raise ValueError("Only a scan with an affine can be resampled.")
    return scan.affine


def _warp(
    values: NDArray[Any],
    to_source: NDArray[np.float64],
    shape: tuple[int, ...],
    fill: float,
    nearest: bool = False,
) -> NDArray[Any]:
    import SimpleITK as sitk  # Slow to import, and scans that share a grid never need it.

    # ITK counts (column, row, slice).
    transform = sitk.AffineTransform(to_source[2::-1, 2::-1].ravel(), to_source[2::-1, 3])
    image = sitk.GetImageFromArray(values.reshape(_three(values.shape)), isVector=False)
    method = sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear
    warped = sitk.Resample(
        image, _three(shape)[::-1], transform, method, defaultPixelValue=float(fill)
    )
    return np.asarray(sitk.GetArrayFromImage(warped)).reshape(shape)


def _three(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, *shape)[-3:]
