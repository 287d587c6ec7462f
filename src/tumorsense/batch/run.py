"""One run: scans in, records out, each written down before it is handed on."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from tumorsense.batch.job import Job
from tumorsense.batch.ledger import Ledger, csv_ledger, journal
from tumorsense.batch.stream import Runner
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.group import OnSkip
from tumorsense.readers.discovery.items import Item
from tumorsense.writers.folder import whole_name
from tumorsense.writers.records import Record

Connect = Callable[[bool], AbstractContextManager[Runner]]
"""Starts the workers, told whether there is only one scan."""


@dataclass(frozen=True)
class Run:
    """Scans, the workers for them, and the files that get their rows."""

    items: Iterator[Item]
    runner: Runner
    ledgers: Sequence[Ledger]

    @property
    def earlier(self) -> Counter[str]:
        """The statuses of the scans that a resumed run leaves out."""
        counts = (ledger.earlier for ledger in self.ledgers)
        return min(counts, key=Counter.total, default=Counter())

    def results(self, on_earlier: Callable[[Item], None]) -> Iterator[tuple[Item, Record]]:
        """Yield the scans that are still to do, in order, and tell `on_earlier` of the others."""
        for item, record in self.runner.results(self._to_do(on_earlier)):
            for ledger in self.ledgers:
                ledger.add(record)
            yield item, record

    def _to_do(self, on_earlier: Callable[[Item], None]) -> Iterator[Item]:
        for item in self.items:
            # A kill can fall between two files' rows, so every file must hold the scan.
            if self.ledgers and all(ledger.holds(item.name) for ledger in self.ledgers):
                on_earlier(item)
            else:
                yield item


@contextmanager
def start_run(
    paths: Sequence[str],
    job: Job,
    connect: Connect,
    *,
    csv: Path | None,
    resume: bool,
    on_skip: OnSkip,
) -> Iterator[Run]:
    """Start the workers and open the results files. Nothing is written until the model loads."""
    items = _find(paths, job.out, csv, on_skip)
    first = list(islice(items, 2))
    with ExitStack() as stack:
        runner = stack.enter_context(connect(len(first) < 2))
        ledgers = []
        if csv:
            ledgers.append(stack.enter_context(csv_ledger(csv, runner.model, resume)))
        if job.out:
            ledgers.append(stack.enter_context(journal(job.out, runner.model, resume)))
        yield Run(chain(first, items), runner, ledgers)


def _find(
    paths: Sequence[str], out: Path | None, csv: Path | None, on_skip: OnSkip
) -> Iterator[Item]:
    # The output folder is walked like any other, as it may hold scans too. Results are known by
    # their names. A pattern such as `scans/*` can name either output, which is no error.
    own = {whole_name(str(path)) for path in (out, csv) if path and len(paths) > 1}
    for item in find_items(paths, [csv] if csv else [], on_skip):
        if item.kind != "error" or whole_name(item.name) not in own:
            yield item
