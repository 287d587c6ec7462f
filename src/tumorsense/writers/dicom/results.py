"""All the DICOM objects of one analysis."""

import io
from collections.abc import Sequence
from datetime import datetime

from pydicom import Dataset

from tumorsense.core.analysis import Analysis
from tumorsense.readers.quiet import quiet
from tumorsense.writers.dicom.capture import captures
from tumorsense.writers.dicom.identity import sources_of
from tumorsense.writers.dicom.origin import Origin
from tumorsense.writers.dicom.report import report
from tumorsense.writers.dicom.segmentation import find_segments, segmentation

_NAMES = {"SEG": "segmentation.dcm", "OT": "overlay-{:04d}.dcm", "SR": "report.dcm"}


def dicom_results(
    analysis: Analysis,
    made: datetime | None = None,
    replaces: Sequence[tuple[str, str]] = (),
    identify: bool = False,
) -> list[Dataset]:
    """Return the segmentation, the overlays and the report, in that order.

    A scan that is not DICOM has none, and a refused one only the report. A model that draws no
    outlines gives no segmentation, since an empty one would say that nothing was found.

    Args:
        analysis: What to write.
        made: Their content date and time. If None the study's, so a repeat gives the same bytes.
        replaces: The series and instance UIDs of the study's earlier reports.
        identify: Whether to add the patient ID, path and free text to what a viewer shows.
    """
    if not sources_of(analysis):
        return []
    with quiet():
        origin = Origin(analysis, made, replaces, identify)
        segments = find_segments(analysis, origin)
        outline = segmentation(analysis, origin, segments)
        overlays = captures(analysis, origin) if analysis.label else []
        results = [outline, *overlays, report(analysis, origin, outline, segments)]
    return [result for result in results if result is not None]


def dicom_files(analysis: Analysis, identify: bool = False) -> dict[str, bytes]:
    """Return `dicom_results` as files, by name."""
    return {
        _NAMES[result.Modality].format(int(result.InstanceNumber)): file_bytes(result)
        for result in dicom_results(analysis, identify=identify)
    }


def file_bytes(result: Dataset) -> bytes:
    """Return an object in the DICOM file format."""
    file = io.BytesIO()
    with quiet():
        result.save_as(file, enforce_file_format=True)
    return file.getvalue()
