"""One visitor's files and rows. `room.Room` holds the lock under which they change."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from time import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.app.storage import Storage
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.files import File
from tumorsense.readers.names import unique
from tumorsense.writers.records import Record, shown_name


class GoneError(TumorSenseError):
    """What was asked for is not in this visitor's work list."""


class Upload(NamedTuple):
    """A stored file, and the digest of its bytes."""

    file: File
    digest: bytes


class Records(NamedTuple):
    """A result without and with what identifies its patient."""

    anonymous: Record
    identified: Record


@dataclass(eq=False)
class Case:
    """A row of the work list.

    Attributes:
        id: Its key in the list, which it keeps when files are added to its study.
        name: What the screen calls it. It may name a patient.
        source: What is analysed.
        series: The key of the series that is analysed alone, if one is.
        revision: How often its study has grown.
        outdated: Whether its study has grown since it was reviewed, and has a new row.
        records: Its result, with the review. None until it has been analysed.
        stored: The model's result in full, if it gave one.
        label: The label that a person accepted or chose.
        painted: The label map, if a person has changed it.
        beside: The row that it was last compared with, and the matrix from its own LPS
            millimetres to that row's.
        busy: Held while its result is loaded or corrected.
    """

    id: str
    name: str
    source: Item | Scan
    series: str | None = None
    revision: int = 0
    outdated: bool = False
    records: Records | None = None
    stored: Path | None = None
    label: str | None = None
    painted: Path | None = None
    beside: tuple[str, NDArray[np.float64]] | None = None
    busy: Lock = field(default_factory=Lock)

    @property
    def reviewed(self) -> bool:
        """Whether a person has accepted or corrected it."""
        return bool(self.label or self.painted)

    @property
    def is_dicom(self) -> bool:
        """Whether it is a DICOM study."""
        return isinstance(self.source, Item) and self.source.kind == "dicom"

    @property
    def safe_name(self) -> str:
        """What downloads call it."""
        return self.source.name if isinstance(self.source, Scan) else shown_name(self.source)


class WorkList:
    """The rows, in the order in which they came, and the files behind them.

    Attributes:
        arriving: The files of each upload that is not yet complete.
        skipped: The files that are not scans, and that no study counts.
        wanted: The id of the row that the visitor is waiting for.
        version: Changes whenever the rows do.
        seen: When the visitor last asked for anything.
        grouping: Held while an upload is sorted into studies.
    """

    def __init__(self, storage: Storage) -> None:
        self.cases: dict[str, Case] = {}
        self.arriving: dict[str, list[Upload]] = {}
        self.skipped: Sequence[Skipped] = ()
        self.wanted: str | None = None
        self.seen = time()
        self.grouping = Lock()
        self._storage = storage
        self._uploads: dict[str, Upload] = {}
        self._names: Counter[str] = Counter()
        self._folders: Counter[str] = Counter(["upload"])
        self.changed()

    @property
    def files(self) -> list[File]:
        """All that the visitor has sent and not removed."""
        return [upload.file for upload in self._uploads.values()]

    def changed(self) -> None:
        """Note that the rows must be sent again."""
        self.version = secrets.token_hex(6)

    def case(self, case_id: str) -> Case:
        """Return a row."""
        if case_id not in self.cases:
            raise GoneError("That scan is no longer in the work list.")
        return self.cases[case_id]

    def holds(self, case: Case) -> bool:
        """Say whether a row has been neither removed nor replaced."""
        return self.cases.get(case.id) is case

    def next_waiting(self) -> Case | None:
        """Return the row to analyse next."""
        waiting = {key: case for key, case in self.cases.items() if case.records is None}
        return waiting.get(self.wanted or "") or next(iter(waiting.values()), None)

    def add(self, source: Item | Scan, name: str, series: str | None = None) -> Case:
        """Append a row."""
        case = Case(secrets.token_hex(6), unique(name, self._names), source, series)
        self.cases[case.id] = case
        self.changed()
        return case

    def keep(self, uploads: Sequence[Upload]) -> list[File]:
        """Take in an upload's files, and return them under the names that they will have.

        If a name is taken by other bytes, they all go in a folder of their own, so that two
        patients' `t1.nii.gz` and `flair.nii.gz` are not mixed.
        """
        known = self._uploads
        clashes = any(known.get(each.file.name, each).digest != each.digest for each in uploads)
        folder = f"{unique('upload', self._folders)}/" if clashes else ""
        kept = []
        for file, digest in sorted(uploads, key=lambda upload: upload.file.name):
            name = folder + file.name
            while name in known and known[name].digest != digest:
                name = f"{unique('upload', self._folders)}/{file.name}"
            if name in known:
                self._storage.delete(file.path)
            kept.append(known.setdefault(name, Upload(replace(file, name=name), digest)).file)
        return kept

    def forget(self, files: Iterable[File]) -> None:
        """Delete those of some files that no row needs."""
        needed = {path for case in self.cases.values() for path in _paths(case.source)}
        for file in files:
            if file.path not in needed and file.name in self._uploads:
                del self._uploads[file.name]
                self._storage.delete(file.path)

    def arrange(self, items: Iterable[Item], new: Sequence[File]) -> None:
        """Give a row to each study that the `new` files began, and redo those that they changed.

        Args:
            items: All that `files` hold.
            new: What `keep` returned.
        """
        new_paths = {file.path for file in new}
        new_names = {name for file in new for name in _with_folders(file.name)}
        whole = [case for case in self.cases.values() if not (case.series or case.outdated)]
        holder = {part: case for case in whole for part in _parts(case.source)}
        for item in items:
            parts = _parts(item)
            overlapping = {holder[part] for part in parts if part in holder}
            earlier = [case for case in whole if case in overlapping] if overlapping else []
            if earlier and not _is_same(earlier[0].source, item):
                self._supersede(earlier, item)
            elif not earlier and (new_paths & _paths(item) or _is_failure_of(item, new_names)):
                self.add(item, item.name)
        self.changed()

    def remove(self, case: Case) -> None:
        """Drop a row, with its result and the files that no other row needs."""
        del self.cases[case.id], self._names[case.name]
        self._storage.delete(case.stored, case.painted)
        own = _paths(case.source)
        self.forget(
            file for file in self.files if file.path in own or file.name == case.source.name
        )
        if not self.cases and not self.grouping.locked():
            self.clear()
        self.changed()

    def clear(self) -> None:
        """Drop every row and file."""
        for case in self.cases.values():
            self._storage.delete(case.stored, case.painted)
        self._storage.delete(*(file.path for file in self.files))
        for each in (self.cases, self._uploads, self._names):
            each.clear()
        self.skipped = ()
        self.changed()

    def _supersede(self, earlier: Sequence[Case], item: Item) -> None:
        """A review is never lost, so a reviewed row stays beside the grown study's."""
        for case in earlier:
            case.outdated = True
        unreviewed = [case for case in earlier if not case.reviewed and self.holds(case)]
        if not unreviewed:
            self.add(item, item.name)
            return
        first, *others = unreviewed
        name = first.name if item.name == first.source.name else unique(item.name, self._names)
        self.cases[first.id] = Case(first.id, name, item, revision=first.revision + 1)
        self._storage.delete(*(case.stored for case in unreviewed))
        for case in others:
            del self.cases[case.id]


def _parts(source: Item | Scan) -> set[tuple[Path | None, str]]:
    """Return what tells one study from another, whatever names the grouping gives them."""
    if isinstance(source, Scan):
        return set()
    parts: set[tuple[Path | None, str]] = {
        (file.path, file.member.filename if file.member else "") for file in source.files
    }
    return parts or {(None, source.name)}


def _paths(source: Item | Scan) -> set[Path]:
    if isinstance(source, Scan):
        return set()
    return {file.path for file in (*source.files, *source.sidecars, *source.masks)}


def _is_same(before: Item | Scan, now: Item) -> bool:
    return (
        isinstance(before, Item)
        and (_parts(before), _paths(before)) == (_parts(now), _paths(now))
        and set(before.unread) == set(now.unread)
    )


def _is_failure_of(item: Item, names: set[str]) -> bool:
    """An Item that cannot be read has no files: its name is a file's, a folder's or in a zip."""
    return not item.files and not names.isdisjoint(_with_folders(item.name))


def _with_folders(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
