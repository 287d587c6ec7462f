"""Mask files, however they code the tumour."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tumorsense.core.errors import ReadError
from tumorsense.core.labels import NO_TUMOR, UNTYPED
from tumorsense.datasets.reading import read_each
from tumorsense.core.scan import Scan
from tumorsense.datasets.layouts import figshare
from tumorsense.readers.mask_labels import MaskLabels, Masks, decode_mask
from tumorsense.readers.masks import read_mask


class _Indexed(dict):  # Until callers move.
    def __missing__(self, key):
        if key not in (0, 1):
            raise KeyError(key)
        return self.get(("core", "whole")[key], next(iter(self.values())))


def read_masks(path: Path, scan: Scan, labels: MaskLabels | None, region: str) -> Masks:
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
    masks = decode_mask(mask.pixels.reshape(scan.pixels.shape), path, labels, region)
    if any(inside.mean() > 0.5 for inside in masks.values()):
        raise ReadError(
            f"The mask {path} covers most of the scan. It must be 0 (black) outside the tumour."
        )
    return _Indexed(masks)


def labels_from_masks(paths: Iterable[Path]) -> dict[Path, str]:
    """Return `tumor` or `no_tumor` for each mask, in a dataset that has no other labels.

    A mask that cannot be read counts as `tumor`, and is reported when its scan is read.
    """
    paths = list(dict.fromkeys(paths))
    filled = read_each(paths, lambda path: bool(read_mask(path).pixels.any()))
    return {path: UNTYPED if has else NO_TUMOR for path, has in zip(paths, filled, strict=True)}


def _placed_apart(mask: Scan, scan: Scan) -> bool:
    # A mask at the origin was saved from a bare array, and its geometry means nothing.
    if mask.affine is None or scan.affine is None or not mask.affine[:3, 3].any():
        return False
    corners = np.vstack([np.zeros(3), np.diag((1, *scan.pixels.shape)[-3:]) - np.eye(3)])
    shifts = (mask.affine - scan.affine)[:3] @ np.column_stack([corners, np.ones(4)]).T
    voxel = np.linalg.norm(scan.affine[:3, :3], axis=0).max()
    return bool(np.linalg.norm(shifts, axis=0).max() > voxel)
