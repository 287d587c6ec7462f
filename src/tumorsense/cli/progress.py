"""A run's progress on standard error: a live line in a terminal, a line now and then in a log."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic
from typing import Self

import typer

from tumorsense.cli.shared import note
from tumorsense.core.scan import Skipped
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.walk import walk_folder

_LIVE_SECONDS, _LOG_SECONDS = 0.25, 10
_COUNT_AFTER_SECONDS = 1  # A short run is over before a total would help.
_MOST_SKIPS = 10
_ERASE = "\r\x1b[K"


class Progress:
    """Counts scans by status. The share that is done is of files, which are quick to count.

    Attributes:
        statuses: Of this run's scans.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self.statuses: Counter[str] = Counter()
        self._paths = paths
        self._live = sys.stderr.isatty()
        self._started = monotonic()
        self._total = self._files = self._passed = self._skips = 0
        self._shown = ""
        self._screen, self._ended = Lock(), Event()

    def __enter__(self) -> Self:
        Thread(target=self._count, daemon=True).start()
        Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.paused():
            self._ended.set()
            self._shown = ""
            if self._skips > _MOST_SKIPS:
                note(f"Skipped {self._skips - _MOST_SKIPS:,} more files that are not scans.")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Take the live line away while something else is printed."""
        with self._screen:
            if self._shown:
                typer.echo(_ERASE, nl=False, err=True)
            yield
            if self._shown:
                typer.echo(self._shown, nl=False, err=True)

    def add(self, item: Item, status: str) -> None:
        """Count a scan that has its result."""
        self.statuses[status] += 1
        self._files += _on_disk(item)

    def pass_over(self, item: Item) -> None:
        """Count a scan that an earlier run did."""
        self._passed += _on_disk(item)

    def skip(self, skipped: Skipped) -> None:
        """Name a file that is not a scan. Past the first few they are only counted."""
        self._skips += 1
        if self._skips <= _MOST_SKIPS:
            with self.paused():
                note(f"Skipped {skipped.what}: {skipped.why}")

    def line(self) -> str:
        """Say how far the run has come."""
        seconds = monotonic() - self._started
        text = f"{scans(self.statuses.total())} done in {timedelta(seconds=int(seconds))}"
        left = self._total - self._files - self._passed - self._skips
        if self._files and left > 0:
            wait = timedelta(seconds=round(seconds * left / self._files))
            text += f", {100 - 100 * left / self._total:.0f}% of the files, about {wait} left"
        return text

    def _count(self) -> None:
        if not self._ended.wait(_COUNT_AFTER_SECONDS):
            seen: set[Path] = set()  # A path that is no folder gives one entry too.
            self._total = sum(1 for path in self._paths for _ in walk_folder(Path(path), seen))

    def _tick(self) -> None:
        while not self._ended.wait(_LIVE_SECONDS if self._live else _LOG_SECONDS):
            with self.paused():
                if self._ended.is_set():
                    return
                if self._live:
                    self._shown = self.line()[: shutil.get_terminal_size().columns - 1]
                else:
                    note(self.line())


def scans(number: int) -> str:
    """Return, for example, "1 scan" or "1,200 scans"."""
    return f"{number:,} scan{'' if number == 1 else 's'}"


def _on_disk(item: Item) -> int:
    return sum(file.member is None for file in item.files) if item.files else 1
