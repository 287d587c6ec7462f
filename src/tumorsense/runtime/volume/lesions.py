"""A lesion's volume, diameters and side."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.study import Lesion, Side
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.volume.coverage import ends, is_cut

_MIDLINE_MM = 5.0  # A lesion whose centre is closer to the midline has no side.
_WIDEST_HEAD_MM = 170.0
_BAND_MM = 15.0  # The midline is found this near the lesion, since a head can lie askew.
_PIXEL_EDGES = np.array([[-0.5, 0], [0.5, 0], [0, -0.5], [0, 0.5]])


def measure(head: Head, corner: Sequence[int], evidence: NDArray[np.uint8]) -> Lesion:
    """Measure a lesion. Diameters are taken in the main plane.

    Args:
        head: Where it lies.
        corner: The upright voxel at which `evidence` starts.
        evidence: A box of the upright volume; zero outside the lesion.
    """
    axis, scan = head.axes[0], head.scan
    slices = np.ascontiguousarray(np.moveaxis(evidence, axis, 0))
    areas = np.count_nonzero(slices, axis=(1, 2))
    clearest = int(slices.sum(axis=(1, 2)).argmax())
    depth = cv2.distanceTransform(np.pad(slices[clearest], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inner = np.insert(np.unravel_index(depth.argmax(), depth.shape), axis, clearest)
    voxel = head.upright.stored_voxel((inner + corner).tolist(), head.pixels.shape)
    if scan.spacing is None:
        return Lesion(voxel)
    pixel = head.upright.pixel_spacing(axis)
    longest, across = max(diameters(slices[index], pixel) for index in np.flatnonzero(areas))
    volume = side = None
    if scan.affine is not None:
        if not (scan.forms and scan.forms.mirrored):
            side = _side(head, corner + _centre(evidence > 0))
        if len(head.pixels.swapaxes(0, axis)) > 1:
            volume = round(float(areas.sum() * abs(np.linalg.det(scan.affine[:3, :3])) / 1000), 3)
    return Lesion(voxel, volume, round(longest, 1), round(across, 1), side)


def diameters(mask: NDArray[np.uint8], spacing: tuple[float, float]) -> tuple[float, float]:
    """Return a (row, column) shape's longest diameter and its width across it, in mm."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2)
    to_plane = np.array([spacing[1], 1j * spacing[0]])  # As complex numbers, points turn easily.
    centres = hull @ to_plane
    chords = (centres[:, None] - centres).ravel()
    turn = np.exp(-1j * np.angle(chords[np.abs(chords).argmax()]))
    edges = (hull[:, None] + _PIXEL_EDGES) @ to_plane * turn
    across, longest = sorted(float(np.ptp(part)) for part in (edges.real, edges.imag))
    return longest, across


def _centre(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    counts = (mask.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    return np.array([np.average(np.arange(len(count)), weights=count) for count in counts])


def _side(head: Head, centre: NDArray[np.float64]) -> Side | None:
    """Compare with the middle of the head. A file's origin is often nowhere near the midline."""
    levels, rows, columns = (
        (np.array(cells) - at) * mm
        for cells, at, mm in zip(head.grid, centre, head.spacing, strict=True)
    )
    band = head.tissue[np.abs(levels) <= _BAND_MM][:, np.abs(rows) <= _BAND_MM].sum(axis=(0, 1))
    across = columns[band >= 0.2 * band.max()]
    leftward = -(across[0] + across[-1]) / 2
    # Where a side is cut off, the true middle can lie up to half of the missing width away.
    if is_cut(head, 2) and abs(leftward) < (_WIDEST_HEAD_MM - ends(head, 2)[0]) / 2:
        return None
    if abs(leftward) < _MIDLINE_MM:
        return "midline"
    return "left" if leftward > 0 else "right"
