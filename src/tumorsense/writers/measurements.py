"""The table that `measure` puts a row in, so that a loop over a cohort fills one file."""

import csv
import io
from pathlib import Path

from filelock import SoftFileLock

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.files import write_whole
from tumorsense.writers.records import MeasurementRecord
from tumorsense.writers.tables import Columns


def put_row(path: Path, record: MeasurementRecord, identify: bool) -> None:
    """Add a record's row, in place of an earlier one for the same scan and mask.

    Raises:
        TumorSenseError: If the file is there and is not such a table. It is left as it is.
    """
    columns = Columns.of_measurements(identify)
    new = next(csv.reader([columns.line(record)]))

    def key(row: list[str]) -> list[str]:
        return [row[columns.names.index(name)] for name in ("study_id", "series", "mask")]

    path.parent.mkdir(parents=True, exist_ok=True)
    # A cohort may be measured in parallel. This kind of lock leaves no file behind.
    with SoftFileLock(path.with_name(f".{path.name}.lock"), timeout=60):
        others = [row for row in _rows(path, columns) if key(row) != key(new)]
        text = io.StringIO()
        csv.writer(text).writerows([columns.names, *others, new])
        write_whole(path, text.getvalue())


def _rows(path: Path, columns: Columns) -> list[list[str]]:
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.reader(file, strict=True) if any(row)]
    except UnicodeDecodeError, csv.Error:
        rows = [[]]
    if rows and (tuple(rows[0]) != columns.names or len(set(map(len, rows))) > 1):
        raise TumorSenseError(
            f"{path} exists, and is not a comma-separated UTF-8 table with this command's columns. "
            "Choose another name."
        )
    return rows[1:]
