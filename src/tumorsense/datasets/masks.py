"""Mask files, however they code the tumour."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.datasets.layouts import figshare
from tumorsense.readers.masks import read_mask

_MOST_LABELS = 5  # More greys than this are a soft edge or JPEG noise.
_BRATS_LABELS = {1, 2, 3, 4}
_OEDEMA = 2


class Masks(NamedTuple):
    """Both have the scan's shape. They differ only by the oedema of BraTS labels."""

    tumor: NDArray[np.bool_]
    abnormal: NDArray[np.bool_]


def read_masks(path: Path, scan: Scan) -> Masks:
    """Read a scan's mask, or raise ReadError if it is not on the scan's grid."""
    mask = figshare.read_mask(path) if figshare.is_mat(path) else read_mask(path)
    if mask.pixels.squeeze().shape != scan.pixels.squeeze().shape:
        given, wanted = (" × ".join(map(str, each.pixels.shape[::-1])) for each in (mask, scan))
        raise ReadError(
            f"The mask {path} is {given}, but {scan.name} is {wanted}. Save both on one grid."
        )
    if _placed_apart(mask, scan):
        raise ReadError(
            f"The mask {path} has another position or orientation than {scan.name}. "
            "Resample it to the scan's grid."
        )
    masks = _decode(mask.pixels.reshape(scan.pixels.shape))
    if masks.abnormal.mean() > 0.5:
        raise ReadError(
            f"The mask {path} covers most of the scan. It must be 0 (black) outside the tumour."
        )
    return masks


def _decode(values: NDArray[Any]) -> Masks:
    abnormal = values > 0
    labels = np.unique(values[abnormal])
    if len(labels) > _MOST_LABELS:
        abnormal = values > labels[-1] / 2
    elif len(labels) > 1 and set(labels.tolist()) <= _BRATS_LABELS:
        return Masks(abnormal & (values != _OEDEMA), abnormal)
    return Masks(abnormal, abnormal)


def _placed_apart(mask: Scan, scan: Scan) -> bool:
    # A mask at the origin was saved from a bare array, and its geometry means nothing.
    if mask.affine is None or scan.affine is None or not mask.affine[:3, 3].any():
        return False
    corners = np.vstack([np.zeros(3), np.diag((1, *scan.pixels.shape)[-3:]) - np.eye(3)])
    shifts = (mask.affine - scan.affine)[:3] @ np.column_stack([corners, np.ones(4)]).T
    voxel = np.linalg.norm(scan.affine[:3, :3], axis=0).max()
    return bool(np.linalg.norm(shifts, axis=0).max() > voxel)
