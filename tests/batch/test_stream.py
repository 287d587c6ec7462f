from itertools import count
from types import SimpleNamespace

import pytest

from tumorsense.batch.stream import Runner
from tumorsense.core.errors import ModelError
from tumorsense.workers.pool import LoadedModel


def never_early(item):
    return SimpleNamespace(done=lambda: False, result=lambda: {"model": "m", "path": item})


def test_an_endless_archive_is_read_only_a_little_ahead_of_its_results():
    items = count()
    results = Runner(LoadedModel("m", None), 2, never_early).results(items)
    assert [next(results)[1]["path"] for _ in range(1000)] == list(range(1000))
    assert next(items) < 1100


def test_workers_with_different_models_end_the_run():
    with pytest.raises(ModelError, match="One worker has the model m"):
        list(Runner(LoadedModel("other", None), 1, never_early).results([1]))
