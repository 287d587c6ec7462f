"""How the two results files spell their rows: the CSV table and the JSON lines."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, get_args

from tumorsense.core.errors import TumorSenseError
from tumorsense.writers.records import Record, Status, json_line, parse_record
from tumorsense.writers.tables import Columns, csv_line

STATUSES = get_args(Status.__value__)


class Row(NamedTuple):
    """A row that was read back. Its `text` is spelled as we write it, however it was saved."""

    text: str
    path: str
    status: str
    study_id: str | None


class Form(Protocol):
    """The spelling of one kind of file."""

    header: str

    def check(self, path: Path) -> None:
        """Raise if the file there is not a results file of this kind."""

    def line(self, record: Record) -> str:
        """Return a record's row."""

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
        """Read a file, and raise at the first damage, so that no later row can be misread."""


class JsonLines:
    """One object a line."""

    header = ""

    def check(self, path: Path) -> None:
        """Any file of this name is ours."""

    def line(self, record: Record) -> str:
        """See `Form`."""
        return json_line(record)

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
        """See `Form`."""
        for number, line in enumerate(lines, 1):
            if text := line.strip():
                try:
                    row = parse_record(text)
                    yield Row(f"{text}\n", str(row["path"]), row["status"], row["study_id"])
                except ValueError:
                    raise _damaged(path, number, "It is not a result in JSON.") from None


class Csv:
    """A table. One that lacks some of the columns, as that of version 0.1 does, gains them."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self.header = csv_line(columns.names)

    def check(self, path: Path) -> None:
        """See `Form`."""
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            first = file.readline(100_000)
        names = first.strip().replace('"', "").split(",")
        ours = {"path", "status", "label", "reason", "model", "disclaimer"} <= set(names)
        if not (ours or self.header.startswith(first)):
            raise TumorSenseError(
                f"{path} exists and is not a table of results in comma-separated UTF-8. "
                "Choose another name."
            )

    def line(self, record: Record) -> str:
        """See `Form`."""
        return self._columns.line(record)

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
        """See `Form`."""
        csv.field_size_limit(2**31 - 1)  # A study can list thousands of skipped files.
        reader = csv.reader(lines, strict=True)
        start = 1
        try:
            names = next(reader, [])
            if others := [name for name in names if name not in self._columns.names]:
                raise TumorSenseError(
                    f"{path} has the column {others[0]!r}, which this run does not write. "
                    "Leave out --resume, or choose another name."
                )
            start = reader.line_num + 1
            for cells in reader:
                if any(map(str.strip, cells)):
                    row = dict(zip(names, cells, strict=True))
                    if row["status"] not in STATUSES:
                        raise _damaged(path, start, f"{row['status']!r} is not a status.")
                    yield Row(self._text(row), row["path"], row["status"], row.get("study_id"))
                start = reader.line_num + 1
        except csv.Error, ValueError:
            cause = "It does not fit the columns. Look for a stray quote or comma."
            raise _damaged(path, start, cause) from None

    def _text(self, row: dict[str, str]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(row.get(name, "") for name in self._columns.names)
        return text.getvalue()


def _damaged(path: Path, line: int, cause: str) -> TumorSenseError:
    return TumorSenseError(
        f"{path} has a damaged row at line {line}. {cause} "
        "Nothing was changed: mend or delete that row, and resume again."
    )
