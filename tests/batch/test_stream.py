import signal
from concurrent.futures import Future
from itertools import count
from threading import Timer
from types import SimpleNamespace

import pytest

from tumorsense.batch.stream import Runner
from tumorsense.core.errors import ModelError
from tumorsense.workers.pool import LoadedModel


def never_early(item):
    """A scan that is done only once it has been waited for."""
    waits = []
    record = {"model": "m", "path": item}
    return SimpleNamespace(done=lambda: bool(waits), result=lambda *_: waits.append(1) or record)


def test_an_endless_archive_is_read_only_a_little_ahead_of_its_results():
    items = count()
    results = Runner(LoadedModel("m", None), 2, never_early).results(items)
    assert [next(results)[1]["path"] for _ in range(1000)] == list(range(1000))
    assert next(items) < 1100


def test_a_ctrl_c_that_another_thread_receives_ends_the_wait():
    stuck = Future()
    Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    rescue = Timer(60, stuck.cancel)
    rescue.start()
    with pytest.raises(KeyboardInterrupt):
        list(Runner(LoadedModel("m", None), 1, lambda item: stuck).results([1]))
    rescue.cancel()
    assert not stuck.cancelled()


def test_workers_with_different_models_end_the_run():
    with pytest.raises(ModelError, match="One worker has the model m"):
        list(Runner(LoadedModel("other", None), 1, never_early).results([1]))
