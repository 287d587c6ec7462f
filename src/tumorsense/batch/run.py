"""One run: scans in, records out, each written down before it is handed on."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from tumorsense.batch.forms import Csv, JsonLines
from tumorsense.batch.job import Job
from tumorsense.batch.ledger import Ledger, has_unread, open_ledger, own_files
from tumorsense.batch.stamps import Stamp, covers, stamp
from tumorsense.batch.stream import Runner
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.group import OnSkip
from tumorsense.readers.discovery.items import Item
from tumorsense.writers.folder import whole_name
from tumorsense.writers.records import Record, parse_record
from tumorsense.writers.tables import Columns

JOURNAL = "tumorsense.jsonl"

Connect = Callable[[bool], AbstractContextManager[Runner]]
"""Starts the workers, told whether there is only one scan."""


@dataclass
class Run:
    """The scans that are still to do, the workers for them, and the files that get their rows.

    Attributes:
        unread: How many studies are uncertain with some of their series unread, earlier ones too.
    """

    job: Job
    items: Iterable[Item]
    runner: Runner
    ledgers: Sequence[Ledger]
    unread: int

    @property
    def earlier(self) -> Counter[str]:
        """The statuses of the rows that a resumed run keeps."""
        counts = (ledger.earlier for ledger in self.ledgers)
        return min(counts, key=Counter.total, default=Counter())

    def results(self) -> Iterator[tuple[Item, Record]]:
        """Yield each scan with its record, in order."""
        stamps: deque[Stamp] = deque()

        def stamped() -> Iterator[Item]:
            for item in self.items:
                stamps.append(stamp(item, self.job, self.runner.model.identity))
                yield item

        for item, record in self.runner.results(stamped() if self.ledgers else self.items):
            if self.ledgers:
                own = stamps.popleft()
                for ledger in self.ledgers:
                    ledger.add(record, own)
            self.unread += has_unread(record)
            yield item, record


@contextmanager
def start_run(
    paths: Sequence[str],
    job: Job,
    connect: Connect,
    *,
    csv: Path | None,
    resume: bool,
    on_skip: OnSkip,
    on_earlier: Callable[[Item], None],
) -> Iterator[Run]:
    """Start the workers and open the results files. Nothing is written until the model loads.

    Args:
        paths: Where the scans are.
        job: What to do with each.
        connect: Starts the workers.
        csv: The table, if one is wanted.
        resume: Whether to keep the earlier rows that are still true.
        on_skip: Told of each file that is not a scan.
        on_earlier: Told of each scan that needs no new row.
    """
    found = _find(paths, job.out, csv, on_skip)
    first = list(islice(found, 2))
    items: Iterable[Item] = chain(first, found)
    with ExitStack() as stack:
        runner = stack.enter_context(connect(len(first) < 2))
        spec, ledgers = runner.model.spec, []
        if csv:
            form = Csv(Columns.of_results(spec.labels, spec.regions, job.identify))
            ledgers.append(stack.enter_context(open_ledger(csv, form)))
        if job.out:
            ledgers.append(stack.enter_context(open_ledger(job.out / JOURNAL, JsonLines())))
        if resume:
            items = _resume(items, job, runner.model.identity, ledgers, on_earlier)
        else:
            for ledger in ledgers:
                ledger.start_anew()
        try:
            yield Run(
                job, items, runner, ledgers, min((one.earlier_unread for one in ledgers), default=0)
            )
        finally:  # Also after Ctrl-C, so that the index never lists a row that has been replaced.
            if job.out:
                _write_index(job.out)


def _write_index(out: Path) -> None:
    from tumorsense.writers.cohort import write_cohort  # Jinja is slow to import.

    with (out / JOURNAL).open("rb") as lines:
        write_cohort(out, (parse_record(line) for line in lines if line.endswith(b"\n")))


def _resume(
    items: Iterable[Item],
    job: Job,
    model: str,
    ledgers: Sequence[Ledger],
    on_earlier: Callable[[Item], None],
) -> list[Item]:
    """Return the scans to do. Stale rows go first, so that none stands beside its successor."""
    for ledger in ledgers:
        ledger.recall()
    sources = {source for ledger in ledgers for source in ledger.sources()}
    to_do, current, covered = [], set[str](), set[str]()
    for item in items:
        own = stamp(item, job, model)
        current |= own.met_by
        covered |= covers(item) & sources
        # A kill can fall between two files' rows, so every file must hold the scan.
        if all(ledger.holds(own) for ledger in ledgers):
            on_earlier(item)
        else:
            to_do.append(item)
    for ledger in ledgers:
        ledger.settle(current, covered)
    return to_do


def _find(
    paths: Sequence[str], out: Path | None, csv: Path | None, on_skip: OnSkip
) -> Iterator[Item]:
    # The output folder is walked like any other, as it may hold scans too. Results are known by
    # their names. A pattern such as `scans/*` can name any output, which is no error.
    outputs = own_files(csv) if csv else []
    if out:
        outputs += [*own_files(out / JOURNAL), *out.glob("index*.html"), *out.glob("lesions*.csv")]
    own = {whole_name(str(path)) for path in (out, *outputs) if path and len(paths) > 1}
    for item in find_items(paths, outputs, on_skip):
        if item.kind != "error" or whole_name(item.name) not in own:
            yield item
