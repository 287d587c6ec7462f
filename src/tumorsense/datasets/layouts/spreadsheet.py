"""The cells of a table, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from tumorsense.core.errors import DataError

MAX_BYTES = 200 * 1024**2

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 30
_TEXT_MARK = re.compile(r"^'(?='*\s*[=+\-@])")  # What keeps a spreadsheet from running a cell.
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class Sheet(NamedTuple):
    """A table's header, and its filled rows by the number that a spreadsheet shows for each."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]


def read_sheet(path: Path, role_of: Callable[[str], str | None]) -> Sheet:
    """Read a table. Its header is the first row in which `role_of` knows the most roles."""
    text = _text(path)
    separator, first, header = _header(text, role_of, path)
    rows = {}
    number = first
    try:
        for number, cells in islice(enumerate(_rows(text, separator, strict=True), 1), first, None):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise DataError(
                    f"{path}, row {number}: it has more cells than the header. "
                    f"Put quotes around any value that holds {separator!r}."
                )
            cells = (cells + [""] * len(header))[: len(header)]
            if any(cell.strip() for cell in cells) and cells != header:
                rows[number] = [_TEXT_MARK.sub("", cell) for cell in cells]
    except csv.Error:
        raise DataError(
            f"{path}, row {number + 1}: a quotation mark is not closed or is out of place."
        ) from None
    return Sheet(path, [_TEXT_MARK.sub("", name).strip() for name in header], rows)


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


def _header(
    text: str, role_of: Callable[[str], str | None], path: Path
) -> tuple[str, int, list[str]]:
    """Return the separator, and the header's number and cells."""
    start = text[: csv.field_size_limit()]
    rows = [
        (separator, number, cells)
        for separator in _SEPARATORS
        for number, cells in enumerate(islice(_rows(start, separator), _MOST_TITLE_ROWS), 1)
        if any(map(role_of, cells))
    ]
    if not rows:
        raise DataError(
            f"{path} has no header row with the columns path and label. Give a CSV table that has "
            "both, or name them with --column path=NAME --column label=NAME."
        )
    return max(rows, key=lambda row: len(set(map(role_of, row[2])) - {None}))
