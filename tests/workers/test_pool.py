import json
import shutil
from pathlib import Path

import pytest

from tests.builders.models import FORMAT_1
from tests.builders.tasks import behave
from tumorsense import ModelError, TumorSenseError
from tumorsense.workers.pool import UnexpectedError, WorkerError, WorkerPool


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def test_each_failure_costs_only_its_own_scan_and_one_crash_is_forgiven(tmp_path):
    scans = ["fine", "unreadable", "bug", "fine", tmp_path / "once", "crash"]
    with WorkerPool(FORMAT_1, threads=1) as pool:
        first, unreadable, bug, same, retried, crashed = pool.map(behave, scans, str)
    assert first == same  # One process, and one loaded model.
    assert retried[0] != first[0]
    assert str(unreadable) == "It is cut short."
    assert type(bug) is UnexpectedError
    assert str(bug).startswith("bug could not be analysed (KeyError in tasks.py, line")
    assert type(crashed) is WorkerError
    assert str(crashed).startswith("crash crashed the decoder")
    with pytest.raises(TumorSenseError, match="stopped"):
        pool.call("late", behave, "fine")


def test_a_hang_is_ended_and_its_replacement_must_load_the_same_model(tmp_path):
    model = shutil.copytree(FORMAT_1, tmp_path / "model")
    with WorkerPool(model, threads=1) as pool:

        def hang(worker):
            worker.process._seconds = 0.1
            worker.call(behave, "hang")

        with pytest.raises(WorkerError, match=r"slow took more than 0\.1 seconds"):
            pool.run("slow", hang)
        spec = json.loads((model / "model.json").read_text())
        (model / "model.json").write_text(json.dumps(spec | {"name": "other"}))
        with pytest.raises(ModelError, match="no longer holds"):
            pool.call("next", behave, "fine")
