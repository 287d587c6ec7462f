"""The worker processes behind every interface: time limit, retry, replacement and model cache."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from threading import Condition
from typing import TYPE_CHECKING, NamedTuple, Self

from tumorsense.core.errors import ModelError, ReadError, TumorSenseError
from tumorsense.models.locate import locate
from tumorsense.workers.process import Crashed, Isolated, TimedOut

if TYPE_CHECKING:
    from tumorsense.models.spec import Spec
    from tumorsense.runtime.analyzer import Analyzer

_AHEAD = 32  # Calls that `map` queues for each worker, so that a slow one idles no other.


class WorkerError(ReadError):
    """A scan crashed two workers in a row, or ran past the time limit."""


class UnexpectedError(WorkerError):
    """A scan met a bug. The message says where, and quotes nothing of the scan."""


class LoadedModel(NamedTuple):
    """The model that a pool's workers have loaded."""

    identity: str
    spec: Spec


class Worker(NamedTuple):
    """A process with the model loaded, lent to one thread."""

    process: Isolated
    folder: Path
    threads: int | None

    def call[T, *Args](self, task: Callable[[Analyzer, *Args], T], *args: *Args) -> T:
        """Run `task(analyzer, *args)` there."""
        result: T = self.process.call(_with_analyzer, self.folder, self.threads, task, args)
        return result


class WorkerPool:
    """Processes that each take one scan at a time, so that a crash has exactly one suspect.

    Any thread may call. A task is a module-level function whose first argument is the worker's
    Analyzer; its other arguments and its result are pickled. Workers start when first needed.

    Args:
        model: As for `Analyzer`. A Hub branch is followed once, so all workers get one model.
        size: The most workers at once. Further calls wait.
        threads: Cores for one scan. If None, several while the other workers are idle, else one.
        seconds: How long one call may take.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        size: int = 1,
        *,
        threads: int | None = None,
        seconds: float = 600,
    ) -> None:
        self.size = size
        self._folder, self._threads, self._seconds = locate(model), threads, seconds
        self._model: LoadedModel | None = None
        self._changed = Condition()
        self._idle: list[Isolated] = []  # A stack: a lone caller keeps the one warm worker.
        self._busy: set[Isolated] = set()
        self._closed = False
        self._threads_started = count()
        self._executor = ThreadPoolExecutor(size, initializer=self._warm_up)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, every_worker: bool = False) -> LoadedModel:
        """Load the model in one worker, or in all, so that a wrong model is known at once."""
        if every_worker:
            with ThreadPoolExecutor(self.size) as threads:
                list(threads.map(lambda _: self._add_worker(), range(self.size)))
        if self._model is None:
            with self._lend():
                pass
        assert self._model
        return self._model

    def call[T, *Args](self, name: str, task: Callable[[Analyzer, *Args], T], *args: *Args) -> T:
        """Run `task(analyzer, *args)` in a worker. Messages call the scan `name`.

        Raises:
            WorkerError: If the scan gave no answer.
            TumorSenseError: As the task raised it, or if the model cannot be loaded.
        """
        return self.run(name, lambda worker: worker.call(task, *args))

    def run[T](self, name: str, ask: Callable[[Worker], T]) -> T:
        """Do as `call` does, for a caller that needs the worker itself, as for its scratch."""
        try:
            # One crash may be no fault of the scan: the system kills when memory is short.
            with suppress(Crashed), self._lend() as worker:
                return ask(worker)
            with self._lend() as worker:
                return ask(worker)
        except (Crashed, TimedOut) as cause:
            raise WorkerError(f"{name} {cause}. It may be damaged.") from None
        except RuntimeError as bug:
            raise UnexpectedError(f"{name} could not be analysed ({bug}).") from None

    def submit[T, *Args](self, caller: Callable[[*Args], T], *args: *Args) -> Future[T]:
        """Queue a function that calls this pool, to run on a thread once a worker is free."""
        return self._executor.submit(caller, *args)

    def map[T, S](
        self, task: Callable[[Analyzer, S], T], scans: Iterable[S], name: Callable[[S], str]
    ) -> Iterator[T | ReadError]:
        """Yield the task's result for each scan, in order, or the error of one that failed."""

        def attempt(scan: S) -> T | ReadError:
            try:
                return self.call(name(scan), task, scan)
            except ReadError as error:
                return error

        return self._executor.map(attempt, scans, buffersize=_AHEAD * self.size)

    def release(self) -> None:
        """End the workers that have nothing to do. A later call starts others."""
        with self._changed:
            while self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        """End every worker at once, busy or not, and start no more."""
        with self._changed:
            self._closed = True
            for process in (*self._idle, *self._busy):
                process.close()
            self._changed.notify_all()
        self._executor.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def _lend(self) -> Iterator[Worker]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or len(self._busy) < self.size)
            for dead in [process for process in self._idle if not process.alive]:
                self._idle.remove(dead)
                dead.close()
            threads = self._threads or (1 if self._busy else None)
            is_new = not self._idle
            process = self._take(None if is_new else self._idle.pop())
        try:
            if is_new:
                self._load_into(process, threads)
            yield Worker(process, self._folder, threads)
        finally:
            self._give_back(process)

    def _take(self, idle: Isolated | None) -> Isolated:
        if self._closed:
            raise TumorSenseError("The workers were stopped.")
        process = idle or Isolated(self._threads, self._seconds)
        self._busy.add(process)
        return process

    def _give_back(self, process: Isolated) -> None:
        with self._changed:
            self._busy.remove(process)
            if process.alive:
                self._idle.append(process)
            else:
                process.close()
            self._changed.notify()

    def _load_into(self, process: Isolated, threads: int | None) -> None:
        try:
            model = Worker(process, self._folder, threads).call(_describe)
            self._model = self._model or model
            if model.identity != self._model.identity:
                raise ModelError(f"{self._folder} no longer holds {self._model.identity}.")
        except BaseException as error:
            process.close()
            if isinstance(error, Crashed | TimedOut | RuntimeError):
                raise ModelError(f"A worker could not load {self._folder}: {error}.") from None
            raise

    def _add_worker(self) -> None:
        with self._changed:
            if len(self._idle) + len(self._busy) >= self.size:
                return
            process = self._take(None)
        try:
            self._load_into(process, self._threads)
        finally:
            self._give_back(process)

    def _warm_up(self) -> None:
        """A further thread takes no scan until it has a worker, so a short run never waits."""
        if next(self._threads_started):
            with suppress(TumorSenseError, OSError):  # Its first scan will say what is wrong.
                self._add_worker()


def _with_analyzer[T](
    folder: Path, threads: int | None, task: Callable[..., T], args: tuple[object, ...]
) -> T:
    return task(_analyzer(folder, threads), *args)


@cache
def _analyzer(folder: Path, threads: int | None) -> Analyzer:
    # ONNX Runtime's threads spin while they wait, so a session with several suits a lone scan only.
    from tumorsense.runtime.analyzer import Analyzer

    return Analyzer(folder, threads)


def _describe(analyzer: Analyzer) -> LoadedModel:
    return LoadedModel(analyzer.model.identity, analyzer.model.spec)
