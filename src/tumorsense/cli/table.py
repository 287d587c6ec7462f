"""Results as a table that is printed row by row. Names come last, as their width is not known."""

import shutil
import textwrap
from collections.abc import Iterator

import typer

from tumorsense.cli.shared import printable
from tumorsense.core import wording
from tumorsense.core.labels import TUMOR_LABELS, LabelSet
from tumorsense.writers.records import LesionRecord, Record

_COLOURS = {"uncertain": "yellow", "refused": "magenta", "error": "red"}
_STATUS = 11
_MOST_LISTED = 5


class Table:
    """Prints on standard output."""

    def __init__(self, labels: LabelSet = TUMOR_LABELS) -> None:
        self._labels = labels
        self._width = 1 + max(16, *(len(printable(labels.name(key))) for key in labels.keys))
        self._shown: set[str | None] = set()

    def add(self, record: Record) -> None:
        """Print a scan's row, and under it whatever else there is to know."""
        if not self._shown:
            typer.secho(
                f"{'Status':{_STATUS}}{self._cells('Most like', 'Prob.', 'Scan')}", bold=True
            )
        status, label = record["status"], record["label"]
        self._shown.add(label)
        name = printable(self._labels.name(label)) if label else "-"
        share = wording.percent(record["probabilities"][label]) if label else "-"
        row = typer.style(f"{status:{_STATUS}}", fg=_COLOURS.get(status))
        row += self._cells(name, share, printable(record["path"]))
        notes = (" " * _STATUS + printable(text) for text in _notes(record))
        typer.echo("\n".join([row, *notes]))

    def close(self) -> None:
        """Print the limits of what was shown."""
        if self._shown:
            limit = textwrap.fill(
                wording.type_limit(self._labels), shutil.get_terminal_size().columns
            )
            found = any(map(self._labels.is_finding, self._shown))
            typer.echo("\n".join(["", *[limit] * found, wording.DISCLAIMER]))

    def _cells(self, label: str, share: str, name: str) -> str:
        return f"{label:{self._width}}{share:>5}  {name}"


def _notes(record: Record) -> Iterator[str]:
    if record["name"] != record["path"]:
        known = record["identifiers"]
        patient = f", patient {known['patient_id']}" if known else ""
        date = f" of {record['study_date']}" if record["study_date"] else ""
        yield f"Study {record['name']}{date}{patient}"
    if record["reason"]:
        yield record["reason"]
    if record["series"]:
        yield record["series"]["why"]
    if others := [each["description"] for each in record["series_read"][1:]]:
        yield f"Also read: {', '.join(others)}"
    for each in record["series_read"]:
        if each["note"]:
            yield f"{each['description']}: {each['note']}"
    if record["lesions"] and (volumes := record["volumes_ml"]):
        sizes = (f"{name} {ml:.1f}" for name, ml in volumes.items() if ml is not None)
        yield f"Volumes in mL: {', '.join(sizes).replace('_', ' ')}"
    yield from _listed("lesions", [f"Lesion: {_size(each)}" for each in record["lesions"]])
    if record["study"] and record["lesions"]:
        yield f"Key slice: {record['study']['key_slice']} (counted from 0)"
    skipped = [f"Skipped {each['what']}: {each['why']}" for each in record["skipped"]]
    yield from _listed("skipped", skipped)


def _listed(field: str, lines: list[str]) -> Iterator[str]:
    yield from lines[:_MOST_LISTED]
    if len(lines) > _MOST_LISTED:
        yield f"... and {len(lines) - _MOST_LISTED:,} more, under `{field}` in --json"


def _size(lesion: LesionRecord) -> str:
    volume, longest, across = lesion["volume_ml"], lesion["longest_mm"], lesion["perpendicular_mm"]
    parts = [
        volume is not None and f"{volume:.1f} mL",
        longest is not None and f"{longest:.0f} x {across:.0f} mm",
        lesion["side"],
    ]
    return (
        ", ".join(part for part in parts if part) or "not measured, since the file has no geometry"
    )
