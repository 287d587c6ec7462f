"""A result as plain data: the one schema of JSON lines, CSV rows and the HTTP API.

The classes' docstrings are published in the OpenAPI document. Nothing here imports NumPy, since
`predict` writes rows from a process that analyses nothing.
"""

import json
import re
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast, is_typeddict

from tumorsense.core.segmentation import Side, sum_of_products
from tumorsense.core.wording import DISCLAIMER
from tumorsense.readers.discovery.items import Item, study_id_of

if TYPE_CHECKING:
    from tumorsense.core.analysis import Analysis
    from tumorsense.core.exam import ExamInfo
    from tumorsense.measure.comparison import Comparison
    from tumorsense.measure.measurement import Measurement

type Status = Literal["ok", "uncertain", "refused", "error"]

_NOT_DICOM = re.compile(
    r"\.(jpe?g|jfif|png|tiff?|bmp|webp|gif|nii(\.gz)?|nrrd|mha)$", re.IGNORECASE
)


class LesionRecord(TypedDict):
    """One connected part of the mask. What the geometry does not give is null."""

    voxel: list[int]
    """Well inside it: slice, row and column in the file's own order."""
    volume_ml: float | None
    longest_mm: float | None
    """Its longest diameter within a slice, from edge to edge."""
    perpendicular_mm: float | None
    side: Side | None
    centre_mm: list[float] | None
    """In patient space: towards the left, the back and the top."""
    rano_long_mm: float | None
    """RANO's diameters stay inside the tissue that `rano_region` names."""
    rano_short_mm: float | None
    rano_product_mm2: float | None
    rano_region: str | None
    measurable: bool | None
    """Whether it is large enough to be measurable disease under RANO 2.0."""


class StudyRecord(TypedDict):
    """How a volume was read."""

    key_slice: int
    slice_scores: list[float]
    planes: list[str]
    step_mm: float | None
    whole_brain: bool
    sequence: str | None


class ChoiceRecord(TypedDict):
    """The series that the maps lie on. In DICOM, its number, sequence and plane."""

    description: str
    why: str


class SeriesRecord(TypedDict):
    """A series that the network read."""

    description: str
    sequence: str | None
    regions: list[str]
    """Those that it helped to outline."""
    note: str | None


class SkippedRecord(TypedDict):
    """Files, slices or a series that were left out."""

    what: str
    why: str


class IdentifiersRecord(TypedDict):
    """What can name a DICOM study's patient."""

    patient_id: str
    descriptions: dict[str, str]
    """Each series' own name."""
    files: list[SkippedRecord]
    """The paths behind the counts in `skipped`."""


class ExamRecord(TypedDict):
    """Which scan a result is about."""

    path: str
    """As given. For a DICOM study that holds only in the terminal and with `identify`."""
    name: str
    """A DICOM study's `study_id`, a BIDS study's subject and session, or else the file's name."""
    study_id: str | None
    subject: str | None
    """A keyed hash of the DICOM patient ID, or the BIDS label."""
    session: str | None
    study_date: str | None
    identifiers: IdentifiersRecord | None
    """Null unless asked for."""


class SizesRecord(TypedDict):
    """The measurements of a mask."""

    region: str | None
    """What the mask and its lesions mark, such as `core` or `whole`."""
    volumes_ml: dict[str, float | None] | None
    """`total`, which is all that is outlined, and each region. Null where it cannot be seen."""
    sum_of_products_mm2: float | None
    """Of the RANO diameters of the three largest measurable lesions."""
    lesions: list[LesionRecord]
    """Largest first."""


class AnswerRecord(SizesRecord):
    """An answer with its measurements."""

    status: Status
    """An `uncertain` result still has a label. A `refused` one has none."""
    label: str | None
    reason: str | None
    """Why the status is not `ok`."""
    answer: str
    """The result in plain words."""


class Record(ExamRecord, AnswerRecord):
    """One scan's result, as `tumorsense predict --json` gives it."""

    probabilities: dict[str, float]
    """The model's, calibrated, by label. Empty when it refused."""
    plausible: list[str]
    """The labels that cannot be ruled out, most probable first."""
    concerns: list[str]
    """The kinds of doubt about the input, such as `unread_series` or `partial_coverage`."""
    sequence: str | None
    """Of the series that the maps lie on. Null if that is in doubt."""
    study: StudyRecord | None
    series: ChoiceRecord | None
    series_read: list[SeriesRecord]
    skipped: list[SkippedRecord]
    edited: bool
    """Whether a person set the label or changed the outline."""
    model_answer: AnswerRecord | None
    """If so, the model's own."""
    outputs: dict[str, str]
    """By kind, the files that were asked for: paths, or over HTTP base64 `data:` URIs."""
    model: str
    disclaimer: str


class MeasurementRecord(ExamRecord, SizesRecord):
    """What `tumorsense measure --json` gives."""

    sequence: str | None
    series: ChoiceRecord | None
    mask: str | None
    """The mask's file. For a DICOM study, only in the terminal and with `identify`."""
    model: str | None
    """What drew the outline, if no mask was given."""
    warnings: list[str]
    outputs: dict[str, str]
    disclaimer: str


def _inherit_descriptions(schema: dict[str, Any], cls: Any) -> None:
    """pydantic reads the docstrings of a class's own fields only."""
    from pydantic import TypeAdapter

    for base in filter(is_typeddict, cls.__orig_bases__):
        for name, field in TypeAdapter(base).json_schema()["properties"].items():
            if "description" in field:
                schema["properties"][name]["description"] = field["description"]


# What `pydantic.with_config` would set, without the time that importing it takes.
for _base in (ExamRecord, SizesRecord):
    cast(Any, _base).__pydantic_config__ = {
        "use_attribute_docstrings": True,
        "extra": "forbid",
        "json_schema_extra": _inherit_descriptions,
    }


def error_record(path: str, reason: str, model: str, item: Item | None = None) -> Record:
    """Return the record of a scan that could not be read, with what finding its files showed."""
    return {
        "path": path,
        "status": "error",
        "label": None,
        "probabilities": {},
        "reason": reason,
        "answer": "Failed",
        "plausible": [],
        "lesions": [],
        "study": None,
        "series": None,
        "skipped": [],
        "outputs": {},
        "model": model,
        "disclaimer": DISCLAIMER,
        "name": shown_name(item) if item else path,
        "study_id": study_id_of(item) if item else None,
        "subject": item.subject if item else None,
        "session": item.session if item else None,
        "study_date": item.study_date if item else None,
        "identifiers": None,
        "sequence": None,
        "series_read": [],
        "concerns": [],
        "region": None,
        "volumes_ml": None,
        "sum_of_products_mm2": None,
        "edited": False,
        "model_answer": None,
    }


def shown_name(item: Item) -> str:
    """Return an Item's `name` for a record. An unreadable zip or folder may be a DICOM study's."""
    known = item.kind in ("picture", "volume") or (item.error and _NOT_DICOM.search(item.name))
    return item.name if known else study_id_of(item)


def analysis_record(analysis: Analysis, identify: bool = False) -> Record:
    """Return an analysis as JSON values. Only with `identify` can they name a DICOM patient."""
    study = analysis.study
    return {
        **error_record("", "", analysis.model),
        **_exam(analysis.exam, identify),
        **_answer(analysis),
        "probabilities": dict(analysis.probabilities),
        "plausible": list(analysis.plausible),
        "concerns": list(dict.fromkeys(each.kind for each in analysis.evidence.concerns)),
        "sequence": analysis.sequence,
        "study": {
            "key_slice": study.key_slice,
            "slice_scores": [round(score, 4) for score in study.slice_scores],
            "planes": list(study.planes),
            "step_mm": study.step_mm,
            "whole_brain": study.whole_brain,
            "sequence": study.sequence,
        }
        if study
        else None,
        "series": _choice(analysis),
        "series_read": [
            {
                "description": each.label,
                "sequence": each.sequence,
                "regions": list(each.regions),
                "note": each.note,
            }
            for each in analysis.series
        ],
        "skipped": [{"what": what, "why": why} for what, why in analysis.skipped],
        "edited": analysis.unedited is not None,
        "model_answer": _answer(analysis.unedited) if analysis.unedited else None,
    }


def measurement_record(measurement: Measurement, identify: bool = False) -> MeasurementRecord:
    """Return a measured mask as JSON values."""
    # A DICOM study's mask is often kept in the patient's folder, or named after them.
    named = identify or not measurement.exam.is_dicom
    return {
        **_exam(measurement.exam, identify),
        **_sizes(measurement),
        "sequence": measurement.sequence,
        "series": _choice(measurement),
        "mask": measurement.mask_path if named else None,
        "model": measurement.model,
        "warnings": list(measurement.warnings),
        "outputs": {},
        "disclaimer": DISCLAIMER,
    }


def comparison_record(comparison: Comparison, identify: bool = False) -> dict[str, Any]:
    """Return a comparison as JSON values, under the names of its attributes."""
    timepoints = [
        {**measurement_record(each.measurement, identify), **_plain(each, "measurement", "matrix")}
        for each in comparison.timepoints
    ]
    changes = comparison.lesions
    return _plain(comparison) | {
        "timepoints": timepoints,
        "lesions": None if changes is None else [_plain(each, "centre_mm") for each in changes],
        "outputs": {},
        "disclaimer": DISCLAIMER,
    }


def json_line(record: object) -> str:
    """Return one line of ASCII, so that no name can upset a terminal or an encoding."""
    return json.dumps(record) + "\n"


def parse_record(line: str | bytes) -> Record:
    """Read a JSON line. Keys that an earlier version did not write get their empty values.

    Raises:
        ValueError: If it is not a record.
    """
    values = json.loads(line)
    if not (isinstance(values, dict) and {"path", "status", "model"} <= values.keys()):
        raise ValueError("It is not a result.")
    # An earlier version's path, and so the default name, may be a patient's.
    return cast(Record, {**error_record("", "", ""), **values})


def _exam(exam: ExamInfo, identify: bool) -> ExamRecord:
    known = exam.identifiers
    return {
        "path": exam.name if exam.is_dicom and not identify else exam.path,
        "name": exam.name,
        "study_id": exam.study_id,
        "subject": exam.subject,
        "session": exam.session,
        "study_date": exam.study_date,
        "identifiers": {
            "patient_id": known.patient_id,
            "descriptions": dict(known.descriptions),
            "files": [{"what": what, "why": why} for what, why in known.files],
        }
        if identify and exam.is_dicom
        else None,
    }


def _answer(analysis: Analysis) -> AnswerRecord:
    return {
        "status": analysis.status,
        "label": analysis.label,
        "reason": analysis.reason,
        "answer": analysis.headline,
        **_sizes(analysis),
    }


def _sizes(result: Analysis | Measurement) -> SizesRecord:
    segmentation = result.segmentation
    measured = segmentation and segmentation.voxel_ml
    return {
        "region": result.mask_region,
        "volumes_ml": dict(segmentation.volumes_ml) if segmentation and measured else None,
        "sum_of_products_mm2": sum_of_products(result.lesions) if measured else None,
        "lesions": [cast(LesionRecord, _plain(lesion)) for lesion in result.lesions],
    }


def _choice(result: Analysis | Measurement) -> ChoiceRecord | None:
    choice = result.scan and result.scan.series
    return {"description": choice.description, "why": choice.why} if choice else None


def _plain(instance: Any, *left_out: str) -> dict[str, Any]:
    """Return a dataclass's fields, with lists for tuples as JSON gives them back."""
    values = {f.name: getattr(instance, f.name) for f in fields(instance) if f.name not in left_out}
    return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}
