"""The private temporary folder that holds every visitor's files, within one limit."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock

from filelock import FileLock

from tumorsense.core.errors import TumorSenseError

MEGABYTE = 1024**2

_PREFIX = "tumorsense-app-"
_SMALLEST_CHARGE = 32 * 1024  # A file also costs memory, so their number must be bounded too.


class StorageFullError(TumorSenseError):
    """There is no room for more."""


class Storage:
    """Files with names of its own choosing. Any thread may call.

    Args:
        megabytes: The most that they may come to.
    """

    def __init__(self, megabytes: float) -> None:
        _delete_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._in_use = FileLock(self.folder / "lock", thread_local=False)
        self._in_use.acquire()
        (self.folder / "locked").touch()
        self._megabytes = megabytes
        self._left = int(megabytes * MEGABYTE)
        self._charges: dict[Path, int] = {}
        self._numbers = count()
        self._lock = Lock()

    def check(self, size: float) -> None:
        """Raise StorageFullError unless there is room for so many bytes."""
        if size > min(self._left, shutil.disk_usage(self.folder).free):
            raise StorageFullError(
                f"The app has no room for {size / MEGABYTE:,.1f} MB more. It holds at most "
                f"{self._megabytes:,.0f} MB for all visitors, and only while its disk has space. "
                "Remove some scans, try later, or use `tumorsense predict`."
            )

    def reserve(self, size: int) -> Path:
        """Return a new path, to which so many bytes may be written."""
        size = max(size, _SMALLEST_CHARGE)
        with self._lock:
            self.check(size)
            path = self.folder / str(next(self._numbers))
            self._charges[path] = size
            self._left -= size
        return path

    def put(self, content: bytes) -> Path:
        """Write a new file."""
        path = self.reserve(len(content))
        path.write_bytes(content)
        return path

    def delete(self, *paths: Path | None) -> None:
        """Delete files, and free their room."""
        for path in filter(None, paths):
            with self._lock:
                self._left += self._charges.pop(path, 0)
            with suppress(OSError):  # Windows keeps a file that a worker has open until `close`.
                path.unlink()

    def close(self) -> None:
        """Delete everything."""
        self._in_use.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def _delete_abandoned() -> None:
    """Delete the folders of this user's apps that were killed, and so no longer hold their lock."""
    for marker in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/locked"):
        with suppress(OSError):  # A timeout is one.
            with FileLock(marker.with_name("lock"), blocking=False):
                pass
            shutil.rmtree(marker.parent)
