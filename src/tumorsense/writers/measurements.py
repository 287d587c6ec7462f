"""The table that `measure` puts a row in, so that a loop over a cohort fills one file."""

import csv
import io
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from filelock import SoftFileLock

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.files import write_whole
from tumorsense.writers.records import MeasurementRecord
from tumorsense.writers.tables import Columns

_KEY = itemgetter("study_id", "series", "mask")


def put_row(path: Path, record: MeasurementRecord, identify: bool) -> None:
    """Add a record's row, or update that of the same scan and mask. The user's columns stay.

    Raises:
        TumorSenseError: If the file is there and is not such a table. It is left as it is.
    """
    columns = Columns.of_measurements(identify)
    (new,) = csv.DictReader([columns.line(record)], columns.names)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A cohort may be measured in parallel. This kind of lock leaves no file behind.
    with SoftFileLock(path.with_name(f".{path.name}.lock"), timeout=60):
        header, rows = _read(path)
        if earlier := next((row for row in rows if _KEY(row) == _KEY(new)), None):
            earlier |= new
        else:
            rows.append(new)
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys((*header, *columns.names))))
        writer.writeheader()
        writer.writerows(rows)
        write_whole(path, text.getvalue())


def _read(path: Path) -> tuple[list[str], list[dict[str, str]]]:
    if not path.exists() or not path.stat().st_size:
        return [], []
    with suppress(ValueError, csv.Error), path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = (row for row in csv.reader(file, strict=True) if any(row))
        if len(set(header)) == len(header) and set(header) >= set(Columns.of_measurements().names):
            return header, [dict(zip(header, row, strict=True)) for row in rows]
    raise TumorSenseError(
        f"{path} exists, and is not a comma-separated UTF-8 table with all of this command's "
        "columns. Choose another name."
    )
