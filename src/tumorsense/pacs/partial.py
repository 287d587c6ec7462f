"""Signs that images are still to come, beyond the missing anatomy that any analysis notices."""

from pathlib import Path

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import Scan
from tumorsense.readers.dicom.headers import number
from tumorsense.runtime.volume.doubt import with_doubt

_THINNED = 1.75  # Every other slice gives 2.


def never_cleared_in_part(analysis: Analysis, images: Path, cut_off: bool) -> Analysis:
    """Make a `no_tumor` uncertain if the node may lack part of the study.

    Args:
        analysis: Of what has arrived.
        images: The folder that it was read from.
        cut_off: Whether its last transfer is unfinished.
    """
    return with_doubt(analysis, _doubt(analysis.scan, images, cut_off))


def _doubt(scan: Scan, images: Path, cut_off: bool) -> str | None:
    if cut_off:
        return "The transfer of the study was not finished, so images may be missing."
    # A note names a file only if that is unreadable, or a second copy of a slice.
    if any(str(images) in what + why and "repeats" not in why for what, why in scan.skipped):
        return "Some images of the study could not be read."
    if len(scan.dicom) == 1:
        return "The series has only one slice."
    if any(source is None for source in scan.dicom):
        return "Slices are missing from the series."
    if _is_thinned(scan):
        return "The slices lie further apart than their headers say, so some may be missing."
    return None


def _is_thinned(scan: Scan) -> bool:
    """Every other slice of a series, as an interleaved transfer begins, leaves no uneven gap."""
    if scan.affine is None or not (scan.dicom and scan.dicom[0]):
        return False
    header = scan.dicom[0].header
    expected = max(abs(number(header, tag)) for tag in ("SpacingBetweenSlices", "SliceThickness"))
    return bool(0 < _THINNED * expected < np.linalg.norm(scan.affine[:3, 0]))
