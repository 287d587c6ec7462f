"""Worker processes, each with one scan at a time, so that a crash has exactly one suspect."""

from collections.abc import Callable
from threading import Lock
from typing import TypeVar

from tumorsense.batch import tasks
from tumorsense.batch.job import Job
from tumorsense.core.errors import TumorSenseError
from tumorsense.readers.discovery.items import Item
from tumorsense.workers.process import Crashed, Isolated
from tumorsense.writers.records import Record, error_record

_T = TypeVar("_T")
_MOST_SECONDS = 600  # For one scan. A decoder that hangs must not hold up an archive for ever.


class Workers:
    """As many processes as there are threads calling at once, each started when first needed.

    Args:
        threads: Cores for one scan. The libraries' own choice if None.
    """

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._lock = Lock()
        self._idle: list[Isolated] = []
        self._busy: set[Isolated] = set()
        self._closed = False

    def identity(self, job: Job, fresh: bool = False) -> str:
        """Load the model, in one more process if `fresh`, and return its identity."""
        try:
            return self._ask(lambda worker: worker.call(tasks.identity, job, self._threads), fresh)
        except Crashed, RuntimeError:
            raise TumorSenseError(
                "A worker process could not load the model. To see why, run: tumorsense demo"
            ) from None

    def cores(self) -> int:
        """Count the usable cores. A worker does it, since the library that can imports NumPy."""
        return self._ask(lambda worker: worker.call(tasks.cores))

    def process(self, job: Job, item: Item) -> Record:
        """Analyse one scan and write its files. A scan that fails gives an error record."""
        try:
            return self._ask(lambda worker: worker.call(tasks.process, job, self._threads, item))
        except Crashed as error:
            reason = f"{item.name} {error}. It may be damaged."
        except RuntimeError as error:  # One scan must not end a run over an archive.
            reason = f"{item.name} could not be analysed ({error})."
        return error_record(item.name, reason, self.identity(job))

    def release(self) -> None:
        """End the processes that have nothing to do."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        """End every process at once, busy or not, and start no more."""
        with self._lock:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.close()

    def _ask(self, question: Callable[[Isolated], _T], fresh: bool = False) -> _T:
        try:
            return self._attempt(question, fresh)
        except Crashed:  # A process can also be killed from outside, through no fault of its scan.
            return self._attempt(question, fresh=True)

    def _attempt(self, question: Callable[[Isolated], _T], fresh: bool) -> _T:
        with self._lock:
            if self._closed:
                raise TumorSenseError("The run was stopped.")
            reuse = self._idle and not fresh
            worker = self._idle.pop() if reuse else Isolated(self._threads, _MOST_SECONDS)
            self._busy.add(worker)
        try:
            return question(worker)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive:
                    self._idle.append(worker)
