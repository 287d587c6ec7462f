"""What all visitors share: the workers, the storage, the queue and the open scans' memory."""

import logging
import secrets
from collections.abc import Callable
from compression import zstd
from pathlib import Path
from threading import Condition, Thread
from time import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.app import tasks
from tumorsense.app.review import label_map, reviewed
from tumorsense.app.storage import MEGABYTE, Storage
from tumorsense.app.worklist import Case, GoneError, Records, Upload, WorkList
from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.exam import Exam
from tumorsense.core.scan import Scan
from tumorsense.readers.discovery.items import Item
from tumorsense.workers.pool import WorkerPool
from tumorsense.writers.records import error_record

OPEN_BYTES = 512 * MEGABYTE
"""For all visitors' open scans. The one last opened is kept whatever its size."""

MOST_WORK_LISTS = 1000
_MAP_BYTES = 16  # For each voxel: heatmaps, the model's masks and a person's.
_SWEEP_SECONDS = 60
_MOST_ARRIVING = 16


class Opened(NamedTuple):
    """A row's result in memory: `analysis` has the review, and `model` does not."""

    analysis: Analysis
    model: Analysis
    exam: Exam


class Room:
    """Every visitor's work list. Scans are analysed one at a time, the visitors taking turns.

    Any thread may call.

    Args:
        pool: It is closed with the room. With two workers, looking never waits for analysing.
        megabytes: The most that all visitors' files and results may take on disk.
        hours: How long a work list outlasts its visitor's last request.
    """

    def __init__(self, pool: WorkerPool, megabytes: float, hours: float) -> None:
        self.pool, self.hours = pool, hours
        self.model = pool.load()
        self.storage = Storage(megabytes)
        self.lock = Condition()
        self._lists: dict[str, WorkList] = {}  # The visitor whose turn is next comes first.
        self._open: dict[Case, Opened] = {}  # The least recently used comes first.
        self._closed = False
        Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        """Stop the workers, and delete all that is stored."""
        with self.lock:
            self._closed = True
            self.lock.notify_all()
        self.pool.close()
        self.storage.close()

    def find(self, visitor: str) -> WorkList | None:
        """Return a visitor's work list, if there is one."""
        with self.lock:
            if work := self._lists.get(visitor):
                work.seen = time()
            return work

    def enter(self, visitor: str) -> WorkList:
        """Return a visitor's work list, which may be new."""
        with self.lock:
            if visitor not in self._lists and len(self._lists) >= MOST_WORK_LISTS:
                raise TumorSenseError("The app has too many visitors. Try later.")
            return self.find(visitor) or self._lists.setdefault(visitor, WorkList(self.storage))

    def begin_upload(self, work: WorkList) -> str:
        """Return the id of a new upload. The oldest makes way if many were never finished."""
        with self.lock:
            if len(work.arriving) >= _MOST_ARRIVING:
                self.cancel_upload(work, next(iter(work.arriving)))
            work.arriving[upload_id := secrets.token_hex(6)] = []
        return upload_id

    def receive(self, work: WorkList, upload_id: str, upload: Upload) -> None:
        """Count a stored file as part of an upload."""
        with self.lock:
            if upload_id not in work.arriving:
                raise GoneError("The upload was cancelled.")
            work.arriving[upload_id].append(upload)

    def cancel_upload(self, work: WorkList, upload_id: str) -> None:
        """Delete what has arrived of an upload."""
        with self.lock:
            self.storage.delete(*(file.path for file, _ in work.arriving.pop(upload_id, ())))

    def finish_upload(self, work: WorkList, upload_id: str) -> None:
        """Group the new files with the earlier ones, so that a study sent in parts is one row."""
        with work.grouping:
            with self.lock:
                if upload_id not in work.arriving:
                    raise GoneError("The upload was cancelled.")
                new = work.keep(work.arriving.pop(upload_id))
                files = work.files
            try:
                items, skipped = self.pool.call("One of the files", tasks.group, files)
            except TumorSenseError:
                with self.lock:
                    work.forget(new)  # Or it would spoil every later upload too.
                raise
            with self.lock:
                if files == work.files:
                    work.skipped = skipped
                kept = {file.path for file in work.files}
                work.arrange((i for i in items if all(f.path in kept for f in i.files)), new)
                self._forget_removed()
                self.lock.notify_all()

    def add(self, work: WorkList, source: Item | Scan, name: str, series: str | None) -> Case:
        """Queue an example or a series alone, unless it is in the list already."""
        with self.lock:
            same = (c for c in work.cases.values() if c.source is source and c.series == series)
            case = next(same, None) or work.add(source, name, series)
            self.lock.notify_all()
        return case

    def remove(self, work: WorkList, case_id: str | None) -> None:
        """Remove one row, or with None all of them."""
        with self.lock:
            if case_id:
                work.remove(work.case(case_id))
            else:
                for upload_id in list(work.arriving):
                    self.cancel_upload(work, upload_id)
                work.clear()
            self._forget_removed()

    def expire(self) -> None:
        """Delete the work lists that nobody has asked for in time."""
        with self.lock:
            for visitor, work in list(self._lists.items()):
                is_unused = not (work.cases or work.arriving)
                if time() - work.seen > (10 * _SWEEP_SECONDS if is_unused else 3600 * self.hours):
                    self.remove(self._lists.pop(visitor), None)

    def open(self, case: Case) -> Opened:
        """Return a row's result in full. The model does not run again."""
        with case.busy:
            return self._load(case)

    def review(
        self,
        work: WorkList,
        case: Case,
        label: str | None = None,
        edit: Callable[[NDArray[np.uint8], Analysis], None] | None = None,
    ) -> Opened:
        """Change a row's label, or `edit` its label map in place. Neither discards its review."""
        with case.busy:
            opened = self._load(case)
            labels = self._painted(case, opened.model) if label or edit else None
            if edit:
                labels = label_map(opened.model) if labels is None else labels
                edit(labels, opened.analysis)
                label = case.label
                if np.array_equal(labels, label_map(opened.model)):
                    labels = None
            opened = opened._replace(analysis=reviewed(opened.model, label, labels))
            records = tasks.records_of(opened.analysis)
            painted = None if labels is None else self.storage.put(zstd.compress(labels.tobytes()))
            with self.lock:
                if not work.holds(case):
                    self.storage.delete(painted)
                    raise GoneError("That scan has changed, or is no longer in the work list.")
                self.storage.delete(case.painted)
                case.label, case.painted, case.records = label, painted, records
                self._open[case] = opened
                work.changed()
            return opened

    def _load(self, case: Case) -> Opened:
        if case.stored is None:
            raise GoneError("That scan has no result.")
        if not (opened := self._open.get(case)):
            model, exam = tasks.Stored.unpacked(_read(case.stored))
            opened = Opened(reviewed(model, case.label, self._painted(case, model)), model, exam)
        with self.lock:
            self._open.pop(case, None)
            self._open[case] = opened
            while len(self._open) > 1 and sum(map(_size, self._open.values())) > OPEN_BYTES:
                del self._open[next(iter(self._open))]
        return opened

    def _painted(self, case: Case, model: Analysis) -> NDArray[np.uint8] | None:
        if case.painted is None:
            return None
        values = np.frombuffer(zstd.decompress(_read(case.painted)), np.uint8)
        return values.reshape(model.mask.shape).copy()

    def _forget_removed(self) -> None:
        for case in list(self._open):
            if not any(work.holds(case) for work in self._lists.values()):
                del self._open[case]

    def _work(self) -> None:
        while turn := self._next_turn():
            work, case = turn
            try:
                records, packed = self.pool.call(
                    case.safe_name, tasks.analyze, case.source, case.series
                )
                stored = self.storage.put(packed)
            except Exception as error:  # Whatever one scan does, the queue must go on.
                records, stored = self._failure(case, error), None
            with self.lock:
                if work.holds(case):
                    case.records, case.stored = records, stored
                    work.changed()
                else:
                    self.storage.delete(stored)

    def _next_turn(self) -> tuple[WorkList, Case] | None:
        with self.lock:
            while not self._closed:
                self.expire()
                for visitor, work in self._lists.items():
                    if case := work.next_waiting():
                        self._lists[visitor] = self._lists.pop(visitor)
                        return work, case
                self.lock.wait(_SWEEP_SECONDS)
        return None

    def _failure(self, case: Case, error: Exception) -> Records:
        reason = str(error)
        if not isinstance(error, TumorSenseError):
            reason = f"It met an unexpected {type(error).__name__}."
            if not self._closed:
                logging.getLogger(__name__).error("A scan could not be analysed", exc_info=error)
        name, safe, model = case.source.name, case.safe_name, self.model.identity
        item = case.source if isinstance(case.source, Item) else None
        anonymous = error_record(safe, reason.replace(name, safe), model, item)
        return Records(anonymous, error_record(name, reason, model, item))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise GoneError("That scan is no longer in the work list.") from None


def _size(opened: Opened) -> int:
    scan = opened.model.scan
    return scan.pixels.nbytes + _MAP_BYTES * scan.pixels.size if scan else MEGABYTE
