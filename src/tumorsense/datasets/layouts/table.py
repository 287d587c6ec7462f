"""A table that lists a dataset's scans."""

import re
from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

from tumorsense.core.errors import DataError
from tumorsense.datasets.layouts.paths import Locator
from tumorsense.datasets.layouts.spreadsheet import read_sheet
from tumorsense.datasets.names import LABEL_NAMES, SEQUENCE_NAMES, SPLIT_NAMES
from tumorsense.datasets.problems import raise_any
from tumorsense.datasets.rows import Row

_NOT_KNOWN = re.compile(r"#?n/?a|<na>|nan|none|null|unknown|\\n|[-–—?.]+", re.IGNORECASE)
_TEXT_MARK = re.compile(r"^'(?='*\s*[=+\-@])")  # What keeps a spreadsheet from running a cell.
_WHOLE_NUMBER = re.compile(r"(?<=\d)\.0$")  # pandas writes 12.0 in a column that has gaps.


def table_rows(path: Path) -> list[Row]:
    """Read a table, or raise a DataError that names the rows at fault."""
    records = [
        (number, {column: _TEXT_MARK.sub("", cell) for column, cell in cells.items()})
        for number, cells in read_sheet(path)
    ]
    if not records:
        raise DataError(f"{path} has a header but no rows.")
    files = Locator(
        path.parent, (cells.get(column, "") for _, cells in records for column in ("path", "mask"))
    )
    rows = []
    problems: list[str] = []
    for number, cells in records:
        try:
            rows.append(_row(cells, files))
        except DataError as error:
            problems.append(f"{'Row' if problems else f'{path}, row'} {number}: {error}")
    raise_any(problems)
    return rows


def _row(cells: Mapping[str, str], files: Locator) -> Row:
    def given(column: str) -> str:
        text = normalize("NFKC", cells.get(column, "")).replace("\u200b", "").strip()
        return "" if _NOT_KNOWN.fullmatch(text) else text

    if not cells["path"].strip():
        raise DataError("the path is empty.")
    return Row(
        path=files.find(cells["path"]),
        label=LABEL_NAMES.require(cells["label"].strip()),
        mask=files.find(cells["mask"]) if given("mask") else None,
        patient=_WHOLE_NUMBER.sub("", given("patient")),
        source=given("source"),
        # Any other sequence is as good as not known, since no model names it.
        sequence=SEQUENCE_NAMES.find(given("sequence")) or "",
        split=SPLIT_NAMES.require(given("split")) if given("split") else "",
        region=given("region").lower(),
    )
