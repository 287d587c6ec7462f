"""An output folder's index page and table of lesions, made from its records alone."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from tumorsense.core.segmentation import TOTAL
from tumorsense.writers.html import render
from tumorsense.writers.overwrite import foreign_file, write_together
from tumorsense.writers.records import Record
from tumorsense.writers.tables import LESION_HEADER, lesion_lines

_KIND = "cohort"
_DOUBTFUL_FIRST = ("uncertain", "error", "refused", "ok")


class _Row(NamedTuple):
    rank: int
    status: str
    name: str
    subject: str | None
    when: str | None
    answer: str
    reason: str | None
    total_ml: float | None
    region: str | None
    lesions: int | None
    figure: str | None
    report: str | None


def write_cohort(folder: Path, records: Iterable[Record]) -> Path:
    """Write `index.html` and `lesions.csv`, and return the page's path.

    If the user has a file of either name, or has edited ours, both take the next free number.
    """
    rows, lines = [], [LESION_HEADER]
    for record in records:
        rows.append(_row(record))
        lines += lesion_lines(record)
    rows.sort(key=lambda row: row.rank)
    for number in count(1):
        mark = f".{number}" if number > 1 else ""
        page, table = folder / f"index{mark}.html", folder / f"lesions{mark}.csv"
        if not foreign_file(_KIND, [page, table]):
            break
    html = render("index.html", rows=rows, statuses=_DOUBTFUL_FIRST, table=table.name)
    write_together(_KIND, {page: html, table: "".join(lines)})
    return page


def _row(record: Record) -> _Row:
    volumes, outputs = record["volumes_ml"], record["outputs"]
    path, name, reason = record["path"], record["name"], record["reason"]
    return _Row(
        _DOUBTFUL_FIRST.index(record["status"]),
        record["status"],
        name,
        record["subject"],
        record["study_date"] or record["session"],
        record["answer"],
        reason.replace(path, name or "It") if reason and path else reason,
        volumes[TOTAL] if volumes else None,
        # The total is the outermost region that the study shows, so it differs across a cohort.
        next((key for key, ml in (volumes or {}).items() if key != TOTAL and ml), None),
        len(record["lesions"]) if volumes else None,
        _link(outputs.get("figure")),
        _link(outputs.get("report") or outputs.get("figure")),
    )


def _link(path: str | None) -> str | None:
    """Link by the file's name alone, so that the folder can be moved. Either slash may part it."""
    return quote(PureWindowsPath(path).name, errors="replace") if path else None
