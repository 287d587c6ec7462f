"""A file that a run adds a row to for each scan, and that `--resume` carries on from.

Beside it lies a hidden index, with a line for each row that we wrote: a digest of the row, what the
exit code needs, and the stamp of its scan. So the file itself holds nothing but results, and a row
counts as done only if both it and its scan are as they were.
"""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import compress, count, takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tumorsense.batch.forms import Form, Row
from tumorsense.batch.stamps import Stamp, digest, named_sources
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.files import replacing
from tumorsense.writers.records import Record


class _Known(NamedTuple):
    """A row in the file. Its stamp has no inputs if it is not in the index."""

    digest: str
    stamp: Stamp
    status: str
    unread: bool


class Ledger:
    """One results file. Use `recall` and `settle` to resume it, or else `start_anew`.

    Attributes:
        earlier: The statuses of the rows that it kept when it was resumed.
        earlier_unread: How many of those rows are of studies that could be read only in part.
        backup: Where the file as it was went, if any of its rows had to go.
    """

    def __init__(self, path: Path, form: Form, index: BinaryIO, closing: ExitStack) -> None:
        self.path, self._form, self._index, self._closing = path, form, index, closing
        self.earlier: Counter[str] = Counter()
        self.earlier_unread = 0
        self.backup: Path | None = None
        self._known: list[_Known] = []
        self._done: set[str] = set()
        self._has_cut_row = self._cut_by_us = False

    def start_anew(self) -> None:
        """Begin an empty file, and keep an earlier one with rows under a number."""
        if self.path.is_file() and self.path.stat().st_size:
            with self.path.open("rb") as file:
                start = file.read(len(self._form.header.encode()) + 1)
            if not self._form.header.encode().startswith(start):
                self.backup = self.path.rename(self._free_name())
        self._index.truncate(0)
        self._open("wb")
        self._file.write(self._form.header.encode())
        self._file.flush()

    def recall(self) -> None:
        """Learn what the earlier rows were made from. Nothing is changed."""
        self._index.seek(0)
        stamps, last = defaultdict(list), None
        for line in self._index:
            with suppress(ValueError):
                if line.endswith(b"\n"):
                    last, unread, inputs, *sources = line.decode().split()
                    stamps[last].append((Stamp(inputs, tuple(sources)), unread == "1"))
        for row in self._rows():
            own = stamps[key := digest(row.text)]
            named = Stamp("", named_sources(row.path, row.study_id))
            stamp, in_part = own.pop(0) if own else (named, False)
            self._known.append(_Known(key, stamp, row.status, in_part))
        self._done = {each.stamp.inputs for each in self._known}
        self._cut_by_us = bool(last and stamps[last])  # Its line in the index comes first.

    def holds(self, stamp: Stamp) -> bool:
        """Whether an earlier run wrote a row that is still true of this scan."""
        return not self._done.isdisjoint(stamp.met_by)

    def sources(self) -> set[str]:
        """Return the sources of all earlier rows."""
        return {source for each in self._known for source in each.stamp.sources}

    def settle(self, current: set[str], covered: set[str]) -> None:
        """Take out the rows that this run replaces, and get ready to add to the rest.

        Args:
            current: The inputs of the rows that will do for this run's scans.
            covered: The sources that its scans cover. Rows of any other scan stay.
        """
        stays = [
            stamp.inputs in current or covered.isdisjoint(stamp.sources)
            for stamp in (each.stamp for each in self._known)
        ]
        if not all(stays) or (self._has_cut_row and not self._cut_by_us):
            self.backup = Path(shutil.copy2(self.path, self._free_name()))
        with replacing(self.path.resolve()) as draft:
            if self.path.exists():
                shutil.copymode(self.path, draft.name)
            draft.write(self._form.header.encode())
            for row, keep in zip(self._rows(), stays, strict=True):
                if keep:
                    draft.write(row.text.encode(errors="surrogateescape"))
        self._known = list(compress(self._known, stays))
        self.earlier = Counter(each.status for each in self._known)
        self.earlier_unread = sum(each.unread for each in self._known)
        self._index.truncate(0)
        for each in self._known:
            if each.stamp.inputs:
                self._index.write(_index_line(each))
        self._index.flush()
        self._open("ab")

    def add(self, record: Record, stamp: Stamp) -> None:
        """Hand a row to the operating system, so that it outlives a kill."""
        if not self.holds(stamp):
            text = self._form.line(record)
            self._index.write(
                _index_line(_Known(digest(text), stamp, record["status"], has_unread(record)))
            )
            self._index.flush()
            self._file.write(text.encode())
            self._file.flush()

    def _open(self, mode: str) -> None:
        self._file = self._closing.enter_context(self.path.open(mode))

    def _rows(self) -> Iterator[Row]:
        if self.path.is_file():
            with self.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
                yield from self._form.rows(self._uncut(file), self.path)

    def _uncut(self, lines: Iterator[str]) -> Iterator[str]:
        """Leave out a last line that has no end and is no whole row: a kill cut it short."""
        header: list[str] = []
        for line in lines:
            if line.endswith(("\n", "\r")) or self._is_row([*header, line]):
                header = header or [line] * bool(self._form.header)
                yield line
            else:
                self._has_cut_row = not self._form.header.startswith(line)

    def _is_row(self, lines: list[str]) -> bool:
        with suppress(TumorSenseError):
            return any(self._form.rows(lines, self.path))
        return False

    def _free_name(self) -> Path:
        return next(name for name in _numbered(self.path) if not name.exists())


def has_unread(record: Record) -> bool:
    """Whether a study's answer is in doubt because some of it could not be read."""
    return record["status"] == "uncertain" and "unread_series" in record["concerns"]


@contextmanager
def open_ledger(path: Path, form: Form) -> Iterator[Ledger]:
    """Claim a results file for this run. Any other kind of file with that name is refused."""
    from filelock import lock_descriptor  # Slow to import, and most runs write no such file.

    if path.is_file():
        form.check(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _index_of(path).open("a+b") as index, ExitStack() as closing:
        with suppress(OSError):  # Some network file systems have no locks.
            if not lock_descriptor(index.fileno(), blocking=False):
                raise TumorSenseError(f"Another run is still writing {path}.")
        yield Ledger(path, form, index, closing)


def own_files(path: Path) -> list[Path]:
    """Return a results file with its index and backups, which a search for scans leaves out."""
    return [path, _index_of(path), *takewhile(Path.exists, _numbered(path))]


def _numbered(path: Path) -> Iterator[Path]:
    return (path.with_suffix(f".{number}{path.suffix}") for number in count(1))


def _index_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.index")


def _index_line(row: _Known) -> bytes:
    return (
        f"{row.digest} {row.unread:d} {row.stamp.inputs} {' '.join(row.stamp.sources)}\n".encode()
    )
