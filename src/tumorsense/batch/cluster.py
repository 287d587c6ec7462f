"""Running a job on a Dask cluster whose workers see the same files as this machine."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Lock

from distributed import Client, KilledWorker, get_worker

from tumorsense.batch.job import Job
from tumorsense.batch.stream import Pending, Runner
from tumorsense.batch.tasks import process
from tumorsense.core.errors import TumorSenseError
from tumorsense.models.locate import locate
from tumorsense.readers.discovery.items import Item
from tumorsense.workers.pool import LoadedModel, WorkerPool
from tumorsense.writers.records import Record

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120

# On a Dask worker: each run's own processes. A decoder that crashes then spares the Dask worker.
_POOLS: dict[Job, WorkerPool] = {}
_POOLS_LOCK = Lock()


@contextmanager
def cluster_runner(job: Job, address: str) -> Iterator[Runner]:
    """Connect to a scheduler. Dask itself repeats the tasks of a worker that is lost."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise TumorSenseError(f"No Dask scheduler answers at {address}.") from None

    def submit(item: Item) -> Pending:
        future: Pending = client.submit(_process, job, item, pure=False)
        return future

    with client:
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
            model = client.submit(_load, job, pure=False).result()
            yield Runner(model, max(1, sum(client.nthreads().values())), submit)
        except ModuleNotFoundError as error:
            raise TumorSenseError(f"Install TumorSense on every Dask machine: {error}.") from None
        except (KilledWorker, CancelledError, TimeoutError) as error:
            raise TumorSenseError(f"The cluster could not finish the job: {error}") from None
        finally:
            with suppress(OSError):
                if client.status == "running":
                    client.run(_release, job, on_error="ignore")


def _pool(job: Job) -> WorkerPool:
    with _POOLS_LOCK:
        if job not in _POOLS:
            for other in _POOLS.values():  # A client that was killed never says goodbye.
                other.release()
            size = get_worker().state.nthreads
            _POOLS[job] = WorkerPool(job.folder / locate(job.model), size, threads=1)
        return _POOLS[job]


def _load(job: Job) -> LoadedModel:
    return _pool(job).load()


def _process(job: Job, item: Item) -> Record:
    return process(_pool(job), job, item)


def _release(job: Job) -> None:
    with _POOLS_LOCK:
        if pool := _POOLS.pop(job, None):
            pool.close()
