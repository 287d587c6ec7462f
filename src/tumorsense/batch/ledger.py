"""The files that a run adds a row to for each scan, and that `--resume` carries on from."""

import csv
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tumorsense.core.errors import TumorSenseError
from tumorsense.writers.folder import whole_name
from tumorsense.writers.records import (
    CSV_COLUMNS,
    Record,
    csv_line,
    flat_row,
    json_line,
    spreadsheet_text,
)

JOURNAL = "tumorsense.jsonl"


class Form(NamedTuple):
    """How a file spells its rows.

    Attributes:
        header: What the file starts with.
        write: A record as a row.
        read: A row as a record with at least `path`, `status` and `model`.
        path: A scan's name as `read` gives it back.
        ended: Whether some lines are a whole row.
    """

    header: bytes
    write: Callable[[Record], str]
    read: Callable[[str], Record]
    path: Callable[[str], str]
    ended: Callable[[bytes], bool]


_JSON = Form(b"", json_line, json.loads, str, lambda row: row.endswith(b"\n"))
_CSV = Form(
    csv_line(CSV_COLUMNS).encode(),
    lambda record: csv_line(flat_row(record).values()),
    lambda row: dict(zip(CSV_COLUMNS, next(csv.reader([row])), strict=True)),
    spreadsheet_text,
    lambda row: row.endswith(b"\n") and row.count(b'"') % 2 == 0,  # A cell may hold a line break.
)


class Ledger:
    """One results file, which never gets the same scan twice.

    Attributes:
        earlier: The statuses of the rows that it held when it was resumed.
        kept: Where the rows of the last run went, if this one starts anew.
    """

    def __init__(self, file: BinaryIO, form: Form, kept: Path | None) -> None:
        self._file, self._form = file, form
        self._done: set[str] = set()
        self.earlier: Counter[str] = Counter()
        self.kept = kept

    def holds(self, name: str) -> bool:
        """Whether an earlier run wrote this scan's row."""
        return bool(self._done) and whole_name(self._form.path(name)) in self._done

    def add(self, record: Record) -> None:
        """Hand a row to the operating system, so that it outlives a kill."""
        if not self.holds(record["path"]):
            self._file.write(self._form.write(record).encode())
            self._file.flush()

    def resume(self, model: str) -> None:
        """Learn which scans are done, and drop a last row that a kill cut short."""
        end, row = self._file.seek(len(self._form.header)), b""
        for line in self._file:
            row += line
            if self._form.ended(row):
                self._recall(row, model)
                end, row = end + len(row), b""
        self._file.truncate(self._file.seek(end))

    def _recall(self, row: bytes, model: str) -> None:
        try:
            record = self._form.read(row.decode())
            path, status, used = record["path"], record["status"], record["model"]
        except ValueError, KeyError, TypeError, csv.Error:
            raise TumorSenseError(f"{self._file.name} has a damaged row. Start anew.") from None
        if used != model:
            raise TumorSenseError(
                f"{self._file.name} was begun with the model {used}, and this is {model}. "
                "Resume with that model, or start anew."
            )
        self._done.add(whole_name(path))
        self.earlier[status] += 1


def csv_ledger(path: Path, model: str, resume: bool) -> AbstractContextManager[Ledger]:
    """Open a CSV table. Any other kind of file with that name is refused."""
    if not _CSV.header.startswith(_start(path, len(_CSV.header))):
        raise TumorSenseError(f"{path} exists and is not a table of results. Choose another name.")
    csv.field_size_limit(2**31 - 1)  # A study can list thousands of skipped files.
    return _open(path, _CSV, model, resume)


def journal(folder: Path, model: str, resume: bool) -> AbstractContextManager[Ledger]:
    """Open an output folder's JSON lines."""
    return _open(folder / JOURNAL, _JSON, model, resume)


@contextmanager
def _open(path: Path, form: Form, model: str, resume: bool) -> Iterator[Ledger]:
    """Carry on from the rows that are there, or else keep them under a number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    has_rows = len(_start(path, len(form.header) + 1)) > len(form.header)
    kept = _set_aside(path) if has_rows and not resume else None
    with path.open("r+b") if has_rows and resume else path.open("ab") as file:
        _claim(file)
        ledger = Ledger(file, form, kept)
        if has_rows and resume:
            ledger.resume(model)
        else:
            file.write(form.header.removeprefix(_start(path, len(form.header))))
            file.flush()
        yield ledger


def _start(path: Path, size: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)


def _set_aside(path: Path) -> Path:
    numbered = (path.with_suffix(f".{number}{path.suffix}") for number in count(1))
    with path.open("r+b") as file:
        _claim(file)
    return path.rename(next(free for free in numbered if not free.exists()))


def _claim(file: BinaryIO) -> None:
    """Keep a second run from adding the same rows. The lock ends with the process."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TumorSenseError(f"Another run is still writing {file.name}.") from None
