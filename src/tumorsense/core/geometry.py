"""Whether the geometry that a file states can be a head's."""

from dataclasses import replace

import numpy as np

from tumorsense.core.evidence import Concern
from tumorsense.core.scan import Scan, Skipped

_FIELD_MM = (50.0, 800.0)  # A head's field of view is 150 to 350 mm, so this tells a factor of 10.
_FEWEST_PIXELS = 32  # Less is a patch, whose extent says nothing.
_BRATS_GRID = (155, 240, 240)
_NO_SIDES = Skipped("Sides", "The file's affine is the identity, so left and right are not known.")
_PLACEHOLDERS = (  # What ITK and nibabel write for an array with no geometry.
    np.diag([1.0, 1.0, 1.0, 1.0])[:, [2, 1, 0, 3]],
    np.diag([-1.0, -1.0, 1.0, 1.0])[:, [2, 1, 0, 3]],
)


def without_false_geometry(scan: Scan, declared: bool = False) -> Scan:
    """Drop an affine that would give wrong sizes or sides, and note why.

    Args:
        scan: As its file states it.
        declared: Whether it is laid out as a Decathlon or nnU-Net case. On BraTS's 1 mm grid the
            identity then gives true sizes, but nothing vouches for its sides.
    """
    if scan.affine is None or max(scan.pixels.shape) < _FEWEST_PIXELS:
        return scan
    shape = (1, *scan.pixels.shape)[-3:]
    steps = np.linalg.norm(scan.affine[:3, :3], axis=0)
    field = float(np.max(steps * shape))
    if not scan.dicom and any(np.array_equal(scan.affine, one) for one in _PLACEHOLDERS):
        if declared and scan.forms and shape == _BRATS_GRID:
            forms = scan.forms._replace(mirrored=True)
            return replace(scan, forms=forms, skipped=(*scan.skipped, _NO_SIDES))
        why = "The file's affine is a placeholder (the identity)"
    elif not _FIELD_MM[0] <= field <= _FIELD_MM[1]:
        why = f"The file makes the scan {field:,.1f} mm across. Its units must be wrong"
    else:
        return scan
    return replace(
        scan,
        affine=None,
        spacing=None,
        skipped=(*scan.skipped, Skipped("Measurements", f"{why}, so there are no sizes or sides.")),
        concerns=(*scan.concerns, Concern("partial_coverage", f"{why}, so coverage is not known.")),
    )
