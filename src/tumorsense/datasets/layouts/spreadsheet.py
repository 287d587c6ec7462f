"""The cells of a table, as spreadsheets save it."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from tumorsense.core.errors import DataError
from tumorsense.datasets.names import COLUMN_NAMES, letters

MAX_BYTES = 200 * 1024**2

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 30
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def read_sheet(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each filled row's number, as a spreadsheet shows it, and its cells by known column."""
    text = _text(path)
    separator, first, header = _header(text, path)
    columns = _columns(header, path)
    number = first
    try:
        for number, cells in islice(enumerate(_rows(text, separator, strict=True), 1), first, None):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise DataError(
                    f"{path}, row {number}: it has more cells than the header. "
                    f"Put quotes around any value that holds {separator!r}."
                )
            cells += [""] * (len(header) - len(cells))
            known = {name: cells[at] for name, at in columns.items()}
            if any(cell.strip() for cell in known.values()) and cells[: len(header)] != header:
                yield number, known
    except csv.Error:
        raise DataError(
            f"{path}, row {number + 1}: a quotation mark is not closed or is out of place."
        ) from None


def _text(path: Path) -> str:
    if path.suffix.lower() in _WORKBOOKS:
        raise DataError(f"{path} is a workbook. Save the sheet as CSV.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is over {MAX_BYTES // 1024**2} MiB, too large for a table.")
    # File names look like a mess to the library, which by default then accepts no encoding.
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise DataError(f"{path} is not text in a known encoding. Save it as CSV in UTF-8.")
    return str(text)


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """Find the separator and the row with which `path` and `label` are both column names."""
    start = text[: csv.field_size_limit()]
    for separator in _SEPARATORS:
        for number, cells in enumerate(islice(_rows(start, separator), _MOST_TITLE_ROWS), 1):
            if {"path", "label"} <= {COLUMN_NAMES.find(cell) for cell in cells}:
                return separator, number, cells
    raise DataError(
        f"{path} has no header row with the columns path and label. "
        "Give a CSV table that has both, or a folder of class folders."
    )


def _columns(header: list[str], path: Path) -> dict[str, int]:
    """Return each known column's position. Its own name wins over its other spellings."""
    columns = {}
    for name in COLUMN_NAMES.spellings:
        spelt = [at for at, cell in enumerate(header) if COLUMN_NAMES.find(cell) == name]
        found = [at for at in spelt if letters(header[at]) == name] or spelt
        if len(found) > 1:
            raise DataError(
                f"{path}: {' and '.join(repr(header[at]) for at in found)} could each be the "
                f"{name} column. Name only the right one {name}."
            )
        if found:
            columns[name] = found[0]
    return columns
