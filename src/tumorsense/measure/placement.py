"""Putting a user's mask on its scan's grid, for datasets and `measure` alike."""

from pathlib import Path

import numpy as np

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.measure.resample import resample, share_inside
from tumorsense.readers.mask_labels import MaskLabels, Masks, decode_mask

_LEAST_INSIDE = 0.5


def place_mask(mask: Scan, scan: Scan, labels: MaskLabels | None, region: str) -> Masks:
    """Return a mask's regions on the scan's grid, or raise ReadError if it cannot be the scan's.

    Args:
        mask: From `read_mask`.
        scan: What it outlines.
        labels: What the user says that its values mean.
        region: What it marks if it is binary.
    """
    masks = decode_mask(mask.pixels, Path(mask.name), labels, region)
    same_shape = mask.pixels.squeeze().shape == scan.pixels.squeeze().shape
    outermost = next(iter(masks.values()))
    if same_shape and outermost.mean() > 0.5:  # One that is cropped to its lesion may be full.
        raise ReadError(
            f"The mask {mask.name} covers most of the scan. "
            "It must be 0 (black) outside the tumour."
        )
    if not by_geometry(mask, scan):
        if same_shape:
            return {name: inside.reshape(scan.pixels.shape) for name, inside in masks.items()}
        given, wanted = (" × ".join(map(str, each.pixels.shape[::-1])) for each in (mask, scan))
        raise ReadError(
            f"The mask {mask.name} is {given}, but {scan.name} is {wanted}. Save both on one grid."
        )
    if share_inside(outermost, mask, scan) < _LEAST_INSIDE:
        raise ReadError(
            f"The mask {mask.name} does not overlap {scan.name}, by the positions in their "
            "headers. Give this scan's own mask, or save both on one grid."
        )
    return {name: resample(inside, mask, scan) for name, inside in masks.items()}


def by_geometry(mask: Scan, scan: Scan) -> bool:
    """Say whether the headers place the mask. If not, it can only be on the scan's own grid."""
    if mask.affine is None or scan.affine is None:
        return False
    if mask.pixels.squeeze().shape != scan.pixels.squeeze().shape or mask.affine[:3, 3].any():
        return True
    # A bare array is saved at the origin, with unit steps or just the scan's voxel size.
    own, scans = (np.linalg.norm(affine[:3, :3], axis=0) for affine in (mask.affine, scan.affine))
    return not (np.allclose(own, 1) or np.allclose(own, scans, rtol=1e-3))
