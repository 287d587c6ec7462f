"""A result as plain data: the one JSON record and CSV row of the terminal, the app and HTTP."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tumorsense.core.labels import LABELS
from tumorsense.core.wording import DISCLAIMER

if TYPE_CHECKING:
    from tumorsense.core.analysis import Analysis

Record = dict[str, Any]

_MEASUREMENTS = ("volume_ml", "longest_mm", "perpendicular_mm", "side")
CSV_COLUMNS = (
    "path",
    "status",
    "label",
    *(f"p_{label}" for label in LABELS),
    "reason",
    "lesions",
    *_MEASUREMENTS,
    "key_slice",
    "series",
    "skipped",
    "figure",
    "model",
    "disclaimer",
)

# Leading apostrophes count too, so that two different texts never give the same cell.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")


def error_record(path: str, reason: str, model: str) -> Record:
    """Return the record of a scan that could not be read. Every record has these keys."""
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
    }


def analysis_record(analysis: Analysis) -> Record:
    """Return an analysis as JSON values. `path` is the scan's name."""
    scan, study = analysis.scan, analysis.study
    record = error_record(scan.name, "", analysis.model) | {
        "status": analysis.status,
        "label": analysis.label,
        "probabilities": dict(analysis.probabilities),
        "reason": analysis.reason,
        "answer": analysis.headline,
        "plausible": list(analysis.plausible),
        "lesions": [asdict(lesion) | {"voxel": list(lesion.voxel)} for lesion in analysis.lesions],
        "series": scan.series and {"description": scan.series.description, "why": scan.series.why},
        "skipped": [{"what": each.what, "why": each.why} for each in analysis.skipped],
    }
    if study:
        record["study"] = {
            "key_slice": study.key_slice,
            "slice_scores": [round(score, 4) for score in study.slice_scores],
            "planes": list(study.planes),
            "step_mm": study.step_mm,
            "whole_brain": study.whole_brain,
            "sequence": study.sequence,
        }
    return record


def json_line(record: Record) -> str:
    """Return one line of ASCII, so that no name can upset a terminal or an encoding."""
    return json.dumps(record) + "\n"


def flat_row(record: Record) -> dict[str, object]:
    """Return a record's values under CSV_COLUMNS. The measurements are the largest lesion's."""
    lesions = record["lesions"]
    values = {
        **record,
        **{f"p_{label}": round(p, 6) for label, p in record["probabilities"].items()},
        **(lesions[0] if lesions else {}),
        "lesions": len(lesions) if lesions or record["study"] else None,
        "key_slice": record["study"]["key_slice"] if record["study"] else None,
        "series": record["series"]["description"] if record["series"] else None,
        "skipped": "; ".join(f"{each['what']}: {each['why']}" for each in record["skipped"]),
        "figure": record["outputs"].get("figure"),
    }
    return {column: values.get(column) for column in CSV_COLUMNS}


def spreadsheet_text(text: str) -> str:
    """Return valid Unicode that a spreadsheet shows as text, and never runs as a formula."""
    text = text.encode(errors="backslashreplace").decode()
    return f"'{text}" if _FORMULA.match(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """Return one formula-safe CSV row."""
    line = io.StringIO()
    csv.writer(line).writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in cells)
    return line.getvalue()


def csv_text(records: Iterable[Record]) -> str:
    """Return a whole CSV table, with its header."""
    return csv_line(CSV_COLUMNS) + "".join(csv_line(flat_row(r).values()) for r in records)
