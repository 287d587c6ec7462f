"""The files that a visitor can take away. Each is made only when it is asked for."""

import re
from collections.abc import Callable, Iterable, Sequence
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.app.review import label_map, pens
from tumorsense.app.worklist import Case, GoneError
from tumorsense.core.analysis import Analysis
from tumorsense.core.labels import REGIONS
from tumorsense.readers.names import base_name
from tumorsense.writers.figure import figure_png, mask_png
from tumorsense.writers.folder import safe_name
from tumorsense.writers.nifti import heatmap_nifti, mask_nifti, regions_nifti, volume_nifti
from tumorsense.writers.records import Record, json_line
from tumorsense.writers.report import case_report
from tumorsense.writers.tables import csv_line, csv_text

_DATASET_COLUMNS = "path", "label", "mask", "region", "mask_labels", "patient", "sequence", "source"


class Look(NamedTuple):
    """How the screen shows a scan, which its files follow."""

    opacity: float
    heatmap_label: str | None
    identify: bool


class Download(NamedTuple):
    """A file's name, and its bytes or an open temporary file that holds them."""

    name: str
    content: bytes | IO[bytes]


class _Kind(NamedTuple):
    title: str
    ending: str
    make: Callable[[Analysis, Look], bytes]


def offered(analysis: Analysis | None) -> list[tuple[str, str]]:
    """Return the kinds of file that a scan has, each with its button's text."""
    kinds = [(kind, each.title) for kind, each in _kinds(analysis).items()]
    return [*kinds, ("csv", "CSV"), ("json", "JSON")]


def case_file(case: Case, analysis: Analysis | None, kind: str, look: Look) -> Download:
    """Return one of the files that are `offered`."""
    (record,) = _records([case], look)
    parts = [base_name(record["name"])]
    if analysis and analysis.series and (analysis.series[1:] or case.is_dicom or case.series):
        parts.append(base_name(analysis.series[0].label))
    stem = re.sub("_+", "_", "_".join(map(safe_name, parts)))
    if analysis and (each := _kinds(analysis).get(kind)):
        ending = each.ending.format(label=safe_name(look.heatmap_label or analysis.label or ""))
        return Download(f"{stem}.{ending}", each.make(analysis, look))
    return Download(f"{stem}.result.{kind}", _text([record], kind))


def table(cases: Sequence[Case], kind: str, look: Look) -> Download:
    """Return the results of all scans, as `tumorsense predict` writes them."""
    return Download(f"results.{kind.replace('json', 'jsonl')}", _text(_records(cases, look), kind))


def dataset(analyses: Iterable[Analysis]) -> Download:
    """Return a zip of scans, masks and a table that `tumorsense train` reads."""
    stream, lines = TemporaryFile(), [csv_line(_DATASET_COLUMNS)]  # noqa: SIM115
    with ZipFile(stream, "w") as archive:
        for number, analysis in enumerate(analyses, 1):
            lines.append(csv_line(_add_example(archive, analysis, f"{number:04d}")))
        archive.writestr("dataset.csv", "".join(lines))
    stream.seek(0)
    return Download("reviewed.zip", stream)


def _kinds(analysis: Analysis | None) -> dict[str, _Kind]:
    if analysis is None:
        return {}
    kinds = {
        "report": _Kind(
            "Report", "report.html", lambda a, v: case_report(a, **v._asdict()).encode()
        ),
        "figure": _Kind("Figure", "figure.png", lambda a, v: figure_png(a, **v._asdict())),
    }
    is_volume = analysis.mask.ndim == 3 if analysis.label else False
    if analysis.segmentation and is_volume:
        kinds["mask"] = _Kind("Mask", "mask.nii.gz", lambda a, _: mask_nifti(a))
    elif analysis.segmentation:
        kinds["mask"] = _Kind("Mask", "mask.png", lambda a, _: mask_png(a))
    if is_volume and analysis.regions is not None:
        kinds["regions"] = _Kind("Regions", "regions.nii.gz", lambda a, _: regions_nifti(a))
    if is_volume:
        kinds["heatmap"] = _Kind(
            "Heatmap", "{label}.heatmap.nii.gz", lambda a, v: heatmap_nifti(a, v.heatmap_label)
        )
    return kinds


def _records(cases: Sequence[Case], look: Look) -> list[Record]:
    pairs = [case.records for case in cases if case.records]
    if len(pairs) < len(cases):
        raise GoneError("A scan is still waiting to be analysed.")
    return [pair.identified if look.identify else pair.anonymous for pair in pairs]


def _text(records: Sequence[Record], kind: str) -> bytes:
    if kind not in ("csv", "json"):
        raise GoneError("This scan has no such file.")
    return (csv_text(records) if kind == "csv" else "".join(map(json_line, records))).encode()


def _add_example(archive: ZipFile, analysis: Analysis, number: str) -> list[str | None]:
    """Write a scan and its mask, and return their row. Nothing in them names a DICOM patient."""
    scan, segmentation, exam = analysis.scan, analysis.segmentation, analysis.exam
    assert scan
    is_volume = scan.pixels.ndim == 3
    name = f"{number}_{exam.study_id}.{'nii.gz' if is_volume else 'png'}"

    def write(folder: str, values: NDArray[Any]) -> str:
        content = volume_nifti(values, scan) if is_volume else cv2.imencode(".png", values)[1].data
        archive.writestr(f"{folder}/{name}", bytes(content))
        return f"{folder}/{name}"

    pixels = scan.pixels
    if not is_volume and pixels.dtype not in (np.uint8, np.uint16):
        shifted = pixels.astype(np.float64) - pixels.min()
        pixels = (shifted * (65535 / (shifted.max() or 1))).round().astype(np.uint16)
    mask = region = meanings = None
    # An empty mask beside a finding would teach that it is nowhere.
    if segmentation and analysis.mask.any():
        known = pens(segmentation)
        if known[1:] and segmentation.regions == REGIONS:
            mask = write("masks", label_map(analysis))
            meanings = ",".join(f"{pen.value}={pen.key}" for pen in known)
        else:
            mask = write("masks", analysis.mask * np.uint8(1 if is_volume else 255))
            region = analysis.mask_region if segmentation.regions == REGIONS else None
    path, patient = write("images", pixels), exam.subject or exam.study_id
    return [path, analysis.label, mask, region, meanings, patient, analysis.sequence, "reviewed"]
