"""Records as CSV rows that a spreadsheet shows as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tumorsense.core.labels import LABELS, REGIONS, LabelSet, Region
from tumorsense.core.segmentation import TOTAL, volume_names
from tumorsense.writers.records import ExamRecord, MeasurementRecord, Record

_LARGEST = ("volume_ml", "longest_mm", "perpendicular_mm", "side")
_JOINED_BY = ("study_id", "subject", "session", "study_date")
_IDENTIFIERS = ("patient_id", "series_description")
_EDITS = ("edited", "model_status", "model_label", "model_total_ml")
_CENTRE = ("centre_left_mm", "centre_back_mm", "centre_up_mm")
_RANO = ("rano_long_mm", "rano_short_mm", "rano_product_mm2", "rano_region", "measurable")
_LESION_COLUMNS = ("name", *_JOINED_BY, "region", "lesion", *_LARGEST, *_CENTRE, *_RANO)

# Leading apostrophes count too, so that two different texts never give the same cell.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")


class Columns(NamedTuple):
    """A table's header, and how a record fills it."""

    names: tuple[str, ...]

    @classmethod
    def of_results(
        cls, labels: LabelSet, regions: Sequence[Region], identify: bool = False
    ) -> Columns:
        """Return the columns for a model's results."""
        return cls(_columns(labels.keys, volume_names(regions), identify))

    @classmethod
    def of_measurements(cls, identify: bool = False) -> Columns:
        """Return the columns for measured masks."""
        volumes = (f"{name}_ml" for name in volume_names(REGIONS))
        sizes = ("region", *volumes, "lesion_count", "sum_of_products_mm2", *_LARGEST)
        last = ("mask", "disclaimer", *(_IDENTIFIERS if identify else ()))
        return cls(("path", *_JOINED_BY, "sequence", "series", *sizes, *last))

    def line(self, record: Record | MeasurementRecord) -> str:
        """Return a record's row."""
        values = _flat(record)
        return csv_line(map(values.get, self.names))


def csv_text(records: Iterable[Record]) -> str:
    """Return a whole table, with the labels and regions that its records hold."""
    rows = list(records)
    columns = _columns(
        _keys(row["probabilities"] for row in rows) or LABELS,
        _keys(row["volumes_ml"] or {} for row in rows) or volume_names(REGIONS),
        identify=any(row["identifiers"] for row in rows),
    )
    columns += _EDITS if any(row["edited"] for row in rows) else ()
    return csv_line(columns) + "".join(map(Columns(columns).line, rows))


def lesion_lines(record: Record | MeasurementRecord) -> Iterator[str]:
    """Yield a row under LESION_HEADER for each lesion. None holds a DICOM study's path."""
    for number, lesion in enumerate(record["lesions"], 1):
        centre = zip(_CENTRE, lesion.get("centre_mm") or (), strict=False)
        values = {**record, **lesion, **dict(centre), "lesion": number}
        yield csv_line(values.get(column) for column in _LESION_COLUMNS)


def spreadsheet_text(text: str) -> str:
    """Return valid Unicode that a spreadsheet shows as text, and never runs as a formula."""
    text = text.encode(errors="backslashreplace").decode()
    return f"'{text}" if _FORMULA.match(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """Return one formula-safe CSV row."""
    line = io.StringIO()
    csv.writer(line).writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in cells)
    return line.getvalue()


LESION_HEADER = csv_line(_LESION_COLUMNS)


def _columns(labels: Sequence[str], volumes: Sequence[str], identify: bool) -> tuple[str, ...]:
    return (
        *("path", "status", "label", *(f"p_{label}" for label in labels), "reason", "lesions"),
        *(*_LARGEST, "key_slice", "series", "skipped", "figure", "model", "disclaimer"),
        *(*_JOINED_BY, "sequence", "region", *(f"{name}_ml" for name in volumes)),
        *("lesion_count", "sum_of_products_mm2", "whole_brain", "mask"),
        *(_IDENTIFIERS if identify else ()),
    )


def _flat(record: Record | MeasurementRecord) -> dict[str, object]:
    """Return a record's values by column. `volume_ml` is the largest lesion's."""
    values: dict[str, Any] = {**record}
    lesions, volumes, series = record["lesions"], record["volumes_ml"], record["series"]
    count = len(lesions) if lesions or volumes or values.get("study") else None
    values |= {
        **{f"p_{label}": round(p, 6) for label, p in values.get("probabilities", {}).items()},
        **{f"{name}_ml": volume for name, volume in (volumes or {}).items()},
        **{key: (values.get("study") or {}).get(key) for key in ("key_slice", "whole_brain")},
        **(dict(lesions[0]) if lesions else {}),
        **_identifiers(record, series["description"] if series else None),
        "lesions": count,
        "lesion_count": count if lesions or volumes else None,
        "series": series["description"] if series else None,
        "skipped": "; ".join(f"{one['what']}: {one['why']}" for one in values.get("skipped", ())),
        "figure": record["outputs"].get("figure"),
        "mask": values.get("mask", record["outputs"].get("mask")),
    }
    if own := values.get("model_answer"):
        values["model_status"], values["model_label"] = own["status"], own["label"]
        values["model_total_ml"] = (own["volumes_ml"] or {}).get(TOTAL)
    return values


def _identifiers(record: ExamRecord, series: str | None) -> dict[str, object]:
    if not (known := record["identifiers"]):
        return {}
    description = known["descriptions"].get(series or "")
    return {"patient_id": known["patient_id"], "series_description": description}


def _keys(mappings: Iterable[Mapping[str, object]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for mapping in mappings for key in mapping))
