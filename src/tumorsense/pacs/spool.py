"""The node's folder: every image, result and unfinished job, in a form that survives a crash.

```text
studies/KEY/study.json   the Entry
studies/KEY/images/      what was received
studies/KEY/outbox/      results that the destination has not accepted
studies/KEY/sent/        results that it has
history/KEY.json         the History, which stays when the study is deleted
```

Names are digests of UIDs, so nothing that a caller sends is ever part of a path.
"""

import errno
import hashlib
import shutil
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import ValidationError

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.files import sync_folder, write_whole
from tumorsense.pacs.state import ANY_SERIES, Entry, History, Stage, Transfer

_ENTRY = "study.json"
_RESERVE_BYTES, _RESERVE_SHARE = 2 * 10**9, 0.1  # Of the disk. The smaller one counts.


class Spool:
    """One node's folder. Any thread may add images; one thread does the rest."""

    def __init__(self, root: Path) -> None:
        self._root = root = root.absolute()
        self._trash = root / "tumorsense.tmp"
        self._owner = FileLock(root / "tumorsense.lock", blocking=False)
        self._lock = threading.Lock()
        try:
            _make_folder(root / "studies")
            self._owner.acquire()
            shutil.rmtree(self._trash, ignore_errors=True)
            _make_folder(self._trash)
            for draft in root.glob("studies/*/*/.*.part"):  # What a kill left.
                draft.unlink()
            entries = [_read_entry(path) for path in root.glob(f"studies/*/{_ENTRY}")]
        except Timeout:
            raise TumorSenseError(f"Another node is using {root}. Choose another folder.") from None
        except OSError as error:
            raise TumorSenseError(f"Cannot keep studies in {root}: {error.strerror}.") from None
        self._entries = {entry.key: entry for entry in entries}

    def close(self) -> None:
        """Let another node use the folder."""
        self._owner.release()

    def begin(self, study_uid: str) -> Transfer:
        """Start a caller's transfer of a study."""
        key = _digest(study_uid)
        with self._lock:
            return Transfer(key, study_uid, frozenset(self._unfinished(key)))

    def add(self, transfer: Transfer, series_uid: str, instance_uid: str, content: bytes) -> None:
        """Put an image on disk, in place of any earlier copy. OSError if there is no room."""
        series = _digest(series_uid)
        target = self.images(transfer.key) / f"{series}-{_digest(instance_uid)}.dcm"
        with self._lock:
            self._require_room(len(content), transfer.key in self._entries)
            if not target.exists():
                transfer.added_to.add(series)
            self._mark(transfer, series)
            _write(target, content)
            transfer.sent.add(target.name)

    def lose(self, transfer: Transfer) -> None:
        """Note that an image was turned away, so that the study does not count as whole."""
        transfer.lost_an_image = True
        with self._lock, suppress(OSError):  # A full disk leaves the note in memory.
            if transfer.key in self._entries:
                self._mark(transfer, ANY_SERIES)

    def finish(self, transfer: Transfer) -> None:
        """Note that a caller has sent all that it meant to.

        That ends an earlier, broken transfer only if it took up the series which that one was
        sending: it added to it, or sent all of it again.
        """
        with self._lock:
            if transfer.lost_an_image or not (marks := self._unfinished(transfer.key)):
                return
            marks.pop(transfer.mark or "", None)
            for mark in transfer.earlier & marks.keys():
                held = {path.name for path in self.images(transfer.key).glob(f"{marks[mark]}*")}
                if marks[mark] in transfer.added_to or held <= transfer.sent:
                    del marks[mark]
            self._arrived(transfer, marks)

    def entries(self, *stages: Stage) -> list[Entry]:
        """Return the studies at some stages, the longest unchanged first."""
        with self._lock:
            found = [entry for entry in self._entries.values() if entry.stage in stages]
        return sorted(found, key=lambda entry: entry.changed)

    def advance(self, entry: Entry, stage: Stage, cause: str | None = None) -> bool:
        """Move a study on. Return False, and leave it, if more of it has arrived meanwhile."""
        changed = entry.changed if stage == entry.stage else time.time()
        with self._lock:
            if current := self._entries.get(entry.key) is entry:
                update = {"stage": stage, "cause": cause, "changed": changed}
                self._save(entry.model_copy(update=update))
        return current

    def remove(self, entry: Entry) -> bool:
        """Delete a study. Return False, and leave it, if more of it has arrived meanwhile."""
        doomed = self._trash / entry.key
        with self._lock:
            if current := self._entries.get(entry.key) is entry:
                with suppress(OSError):  # Deleting must work on a full disk, of all places.
                    self._save_history(entry.key, self.history(entry.key))
                if self._folder(entry.key).exists():
                    self._folder(entry.key).rename(doomed)
                del self._entries[entry.key]
        shutil.rmtree(doomed, ignore_errors=True)
        return current

    def images(self, key: str) -> Path:
        """Return the folder of a study's received images."""
        return self._folder(key) / "images"

    def outbox(self, key: str) -> list[Path]:
        """Return a study's undelivered results."""
        return sorted(self._folder(key).glob("outbox/*.dcm"))

    def has_sent(self, key: str) -> bool:
        """Whether the destination has accepted any of a study's results."""
        return (self._folder(key) / "sent").is_dir()

    def history(self, key: str) -> History:
        """Return what was found in a study so far, and the reports that the destination has."""
        try:
            history = History.model_validate_json(self._history_file(key).read_bytes())
        except FileNotFoundError:
            return History()
        except ValidationError:
            return History(found=True)  # It may have had a finding.
        undelivered = {path.name for path in self.outbox(key)}
        reports = tuple(each for each in history.reports if each.file not in undelivered)
        return History(found=history.found, reports=reports)

    def fill_outbox(self, key: str, results: Mapping[str, bytes], history: History) -> None:
        """Replace a study's undelivered results, leaving out those that were sent before."""
        folder = self._folder(key)
        for stale in self.outbox(key):
            stale.unlink()
        for name, content in results.items():
            if not (folder / "sent" / name).exists():
                _write(folder / "outbox" / name, content)
        self._save_history(key, history)

    def mark_sent(self, result: Path) -> None:
        """Take a result out of its outbox."""
        sent = result.parents[1] / "sent"
        _make_folder(sent)
        result.replace(sent / result.name)
        sync_folder(sent)

    def _folder(self, key: str) -> Path:
        return self._root / "studies" / key

    def _history_file(self, key: str) -> Path:
        return self._root / "history" / f"{key}.json"

    def _save_history(self, key: str, history: History) -> None:
        if history != History() or self._history_file(key).exists():
            _write(self._history_file(key), history.model_dump_json(indent=2))

    def _require_room(self, size: int, begun: bool) -> None:
        """A study that has begun may use most of the reserve. The rest is for its results."""
        disk = shutil.disk_usage(self._root)
        reserve = min(_RESERVE_BYTES, _RESERVE_SHARE * disk.total)
        if disk.free - size < (reserve / 4 if begun else reserve):
            raise OSError(errno.ENOSPC, f"Only {disk.free // 10**6:,} MB of the disk are free")

    def _unfinished(self, key: str) -> dict[str, str]:
        return dict(self._entries[key].unfinished) if key in self._entries else {}

    def _mark(self, transfer: Transfer, series: str) -> None:
        marks = self._unfinished(transfer.key)
        marks.pop(transfer.mark or "", None)
        # Nothing goes missing when the transfer of a mere repeat is cut off.
        if transfer.added_to or transfer.lost_an_image:
            transfer.mark = uuid4().hex
            marks[transfer.mark] = ANY_SERIES if transfer.lost_an_image else series
        self._arrived(transfer, marks)

    def _arrived(self, transfer: Transfer, marks: dict[str, str]) -> None:
        key, uid = transfer.key, transfer.study_uid
        self._entries[key] = Entry(key=key, study_uid=uid, unfinished=marks, changed=time.time())
        self._save(self._entries[key])

    def _save(self, entry: Entry) -> None:
        _write(self._folder(entry.key) / _ENTRY, entry.model_dump_json(indent=2))
        self._entries[entry.key] = entry


def _read_entry(path: Path) -> Entry:
    key = path.parent.name
    try:
        return Entry.model_validate_json(path.read_bytes()).model_copy(update={"key": key})
    except ValidationError:
        return Entry(key=key, unfinished={"unknown": ANY_SERIES})


def _digest(uid: str) -> str:
    return hashlib.sha256(uid.encode()).hexdigest()[:32]


def _write(path: Path, content: bytes | str) -> None:
    _make_folder(path.parent)
    write_whole(path, content, durable=True)


def _make_folder(folder: Path) -> None:
    """Make a folder that only its owner can read, and that outlasts a power cut."""
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)
