"""Which side of the head a point is on."""

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.segmentation import Side
from tumorsense.preprocess.volume import Head

_MIDLINE_MM = 5.0  # A lesion whose centre is closer to the midline has no side.
_WIDEST_HEAD_MM = 170.0
_BAND_MM = 15.0  # The midline is found this near the lesion, since a head can lie askew.


def side_of(head: Head, voxel: NDArray[np.float64]) -> Side | None:
    """Compare an upright voxel with the middle of the head, or return None if that is not shown.

    The file's origin plays no part, since it is often nowhere near the midline.
    """
    scan = head.scan
    if scan.affine is None or (scan.forms and scan.forms.mirrored) or head.sideways:
        return None
    levels, rows, columns = (
        (np.array(cells) - at) * mm
        for cells, at, mm in zip(head.grid, voxel, head.spacing, strict=True)
    )
    band = head.tissue[np.abs(levels) <= _BAND_MM][:, np.abs(rows) <= _BAND_MM].sum(axis=(0, 1))
    if not band.any():
        return None
    across = columns[band >= 0.2 * band.max()]
    leftward = -(across[0] + across[-1]) / 2
    # Where a side is cut off, the true middle can lie up to half of the missing width away.
    if any(head.open_ends(2)) and abs(leftward) < (_WIDEST_HEAD_MM - head.ends(2)[0]) / 2:
        return None
    if abs(leftward) < _MIDLINE_MM:
        return "midline"
    return "left" if leftward > 0 else "right"
