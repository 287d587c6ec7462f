"""Signs that images are still to come, beyond the missing anatomy that any analysis notices."""

from dataclasses import replace
from functools import partial

import numpy as np

from tumorsense.core.evidence import Concern
from tumorsense.core.exam import Exam, Series
from tumorsense.core.scan import Scan
from tumorsense.readers.dicom.headers import number

_FEWEST_SLICES = 8
_THINNED = 1.75  # Every other slice gives 2.


def watched(exam: Exam) -> Exam:
    """Return the exam with series that, when read, carry a concern if they look half sent."""
    wrapped = {series: replace(series, read=partial(_read, series)) for series in exam.series}
    return replace(
        exam,
        series=tuple(wrapped.values()),
        structural=tuple(wrapped[series] for series in exam.structural),
    )


def _read(series: Series) -> Scan:
    scan = series.read()
    if not (sign := _sign(scan)):
        return scan
    # Not `partial_coverage`, which another series that covers the brain would excuse.
    concern = Concern("unread_series", f"The series {sign}, so it may still be arriving.")
    return replace(scan, concerns=(*scan.concerns, concern))


def _sign(scan: Scan) -> str | None:
    if (count := len(scan.dicom)) < _FEWEST_SLICES:
        return f"has only {count} slice{'s' * (count != 1)}"
    if any(source is None for source in scan.dicom):
        return "lacks slices"
    if _is_thinned(scan):
        return "has slices further apart than its headers say"
    return None


def _is_thinned(scan: Scan) -> bool:
    """Every other slice of a series, as an interleaved transfer begins, leaves no uneven gap."""
    if scan.affine is None or not (scan.dicom and scan.dicom[0]):
        return False
    header = scan.dicom[0].header
    expected = max(abs(number(header, tag)) for tag in ("SpacingBetweenSlices", "SliceThickness"))
    return bool(0 < _THINNED * expected < np.linalg.norm(scan.affine[:3, 0]))
