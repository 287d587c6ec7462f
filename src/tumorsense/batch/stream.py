"""Results in input order, with only a few scans under way at any time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from tumorsense.core.errors import ModelError
from tumorsense.readers.discovery.items import Item
from tumorsense.workers.pool import LoadedModel
from tumorsense.writers.records import Record

_AHEAD = 32  # Scans queued for each worker, so that one slow scan does not idle the others.
_WAKE_SECONDS = 0.25


class Pending(Protocol):
    """What the futures of `concurrent.futures` and of Dask have in common."""

    def done(self) -> bool: ...
    def result(self, timeout: float | None = None) -> Record: ...


@dataclass(frozen=True)
class Runner:
    """Workers that are ready for scans.

    Attributes:
        model: What they loaded.
        workers: How many scans they can take at once.
        submit: Queues one scan.
    """

    model: LoadedModel
    workers: int
    submit: Callable[[Item], Pending]

    def results(self, items: Iterable[Item]) -> Iterator[tuple[Item, Record]]:
        """Yield each item with its record, as soon as it and all before it are ready."""
        queue: deque[tuple[Item, Pending]] = deque()
        for item in items:
            queue.append((item, self.submit(item)))
            while queue and (queue[0][1].done() or len(queue) > _AHEAD * self.workers):
                yield self._await(*queue.popleft())
        while queue:
            yield self._await(*queue.popleft())

    def _await(self, item: Item, pending: Pending) -> tuple[Item, Record]:
        # An endless wait misses a Ctrl-C that another thread receives, and on Windows any Ctrl-C.
        while not pending.done():
            with suppress(TimeoutError):
                pending.result(_WAKE_SECONDS)
        record = pending.result()
        if record["model"] != (identity := self.model.identity):
            raise ModelError(f"One worker has the model {record['model']}, another {identity}.")
        return item, record
