"""The UIDs that make a repeat the same object."""

import hashlib
import uuid
from importlib.metadata import version

import numpy as np
from pydicom.uid import UID

from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import DicomSlice
from tumorsense.readers.dicom.headers import text

VERSION = version("tumorsense")

_NAMESPACE = uuid.UUID("6f0d2c1e-8b57-4a39-9c64-d3a1f7e25b80")
_SOURCE_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")


def make_uid(*parts: object) -> UID:
    """Return the UID that these parts always give, under the root for UUIDs (PS3.5, B.2)."""
    return UID(f"2.25.{uuid.uuid5(_NAMESPACE, ascii(parts)).int}")


def sources_of(analysis: Analysis) -> tuple[DicomSlice | None, ...]:
    """Return the source of each slice, or just one object of a study that was not decoded."""
    if analysis.scan:
        return analysis.scan.dicom
    return (analysis.exam.source,) if analysis.exam.source else ()


def result_key(analysis: Analysis) -> str:
    """Return a digest that changes with the images, the model, the software or the answer.

    File names and the last digits of probabilities, which differ between machines, are left out.
    """
    sources = [
        source and (source.frame, *(text(source.header, uid) for uid in _SOURCE_UIDS))
        for source in sources_of(analysis)
    ]
    answer = analysis.status, analysis.label, analysis.reason, bool(analysis.unedited)
    series = [(each.label, each.key, round(each.probability, 2)) for each in analysis.series]
    digest = hashlib.sha256(ascii((VERSION, analysis.model, answer, series, sources)).encode())
    if analysis.scan:
        digest.update(np.ascontiguousarray(analysis.scan.pixels).data)
    for mask in analysis.segmentation.masks.values() if analysis.segmentation else ():
        digest.update(np.packbits(mask).data)
    return digest.hexdigest()
