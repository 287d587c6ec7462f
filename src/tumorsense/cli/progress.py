"""A run's progress on standard error: a live bar in a terminal, a line now and then in a log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, RLock, Thread
from typing import TYPE_CHECKING, Self

from tumorsense.cli.shared import note
from tumorsense.core.scan import Skipped
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.walk import walk_folder

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_LIVE_SECONDS, _LOG_SECONDS = 0.25, 10
_SHOW_AFTER_SECONDS = 1  # A short run is over before a bar would help.
_MOST_SKIPS = 10


class Progress:
    """Counts scans by status. The share that is done is of files, which are quick to count.

    Args:
        paths: What the run was given.
        identify: Whether files that lie among DICOM studies may be named.

    Attributes:
        statuses: Of this run's scans.
    """

    def __init__(self, paths: Sequence[str], identify: bool = False) -> None:
        self.statuses: Counter[str] = Counter()
        self._paths, self._identify = paths, identify
        self._first_skips: list[Skipped] = []
        self._saw_dicom = False
        self._total = self._files = self._passed = self._skips = 0
        self._bar: Bar | None = None
        # Re-entrant, since Ctrl-C can leave `paused` half way, and the way out pauses again.
        self._screen, self._ended = RLock(), Event()

    def __enter__(self) -> Self:
        Thread(target=self._show, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.paused():
            self._ended.set()
            # A letter among a patient's images is often named after them, and logs get shared.
            named = self._first_skips if self._identify or not self._saw_dicom else []
            for what, why in named:
                note(f"Skipped {what}: {why}")
            if rest := self._skips - len(named):
                advice = "" if named else " --identify names them."
                note(f"Skipped files that are not scans: {rest:,}{' more' * bool(named)}.{advice}")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Take the bar away while something else is printed. Its next tick brings it back."""
        with self._screen:
            if self._bar and self._bar.live.is_started:
                self._bar.stop()
            yield

    def add(self, item: Item, status: str) -> None:
        """Count a scan that has its result."""
        self.statuses[status] += 1
        self._files += _on_disk(item)
        self._saw_dicom |= item.kind == "dicom"

    def pass_over(self, item: Item) -> None:
        """Count a scan that an earlier run did."""
        self._passed += _on_disk(item)
        self._saw_dicom |= item.kind == "dicom"

    def skip(self, skipped: Skipped) -> None:
        """Note a file that is not a scan. The first few are named at the end."""
        self._skips += 1
        if self._skips <= _MOST_SKIPS:
            self._first_skips.append(skipped)

    def _count(self) -> None:
        seen: set[Path] = set()  # A path that is no folder gives one entry too.
        self._total = sum(1 for path in self._paths for _ in walk_folder(Path(path), seen))

    def _show(self) -> None:
        if self._ended.wait(_SHOW_AFTER_SECONDS):
            return
        Thread(target=self._count, daemon=True).start()
        from rich.console import Console
        from rich.progress import Progress as Bar

        console = Console(stderr=True)
        self._bar = bar = Bar(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            speed_estimate_period=600,
        )
        task = bar.add_task("", total=None)
        while not self._ended.wait(_LIVE_SECONDS if console.is_terminal else _LOG_SECONDS):
            to_do = max(self._files, self._total - self._passed - self._skips) or None
            done = f"{scans(self.statuses.total())} done"
            bar.update(
                task, description=done, completed=self._files, total=to_do if self._total else None
            )
            with self._screen:
                if self._ended.is_set():
                    return
                if console.is_terminal:
                    bar.start()
                    bar.refresh()
                else:
                    console.print(bar)


def scans(number: int) -> str:
    """Return, for example, "1 scan" or "1,200 scans"."""
    return f"{number:,} scan{'' if number == 1 else 's'}"


def _on_disk(item: Item) -> int:
    return sum(file.member is None for file in item.files) if item.files else 1
