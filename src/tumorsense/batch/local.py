"""Running a job on this machine's cores."""

from collections.abc import Iterator
from contextlib import contextmanager

from tumorsense.batch.job import Job
from tumorsense.batch.stream import Runner
from tumorsense.batch.tasks import process
from tumorsense.core.cores import usable_cores
from tumorsense.workers.pool import WorkerPool


@contextmanager
def local_runner(job: Job, workers: int | None, single: bool) -> Iterator[Runner]:
    """Start worker processes, and end them on leaving.

    Args:
        job: The settings.
        workers: How many processes, of one thread each. One for each core if None.
        single: Whether there is only one scan, which may then use several cores itself.
    """
    size = 1 if single else workers or usable_cores()
    with WorkerPool(job.model, size, threads=None if single and not workers else 1) as pool:
        yield Runner(pool.load(), size, lambda item: pool.submit(process, pool, job, item))
