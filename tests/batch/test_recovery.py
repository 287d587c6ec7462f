"""Crashes, kills and lost machines: each run must end with the files of an undisturbed one."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from distributed import LocalCluster

from tests.builders.terminal import records, run, start, wait_until, with_faults, write_pictures

NAMES = ["0.png", "1-crash.png", "2.png", "3-stall.png", "4.png", "5.png"]
OPTIONS = "--csv", "out/table.csv", "--out", "out"


class Site:
    def __init__(self, home, model):
        self.home, self.model, self.faults = home, model, home / "faults"
        self.env = with_faults(self.faults)
        write_pictures(home / "in", NAMES)
        self.let_go()
        self.result = self.predict("--workers", 1)
        self.expected = self.files()

    def predict(self, *args, how=run):
        return how(
            "predict", "in", *OPTIONS, "--model", self.model, *args, cwd=self.home, env=self.env
        )

    def files(self):
        # A worker that is killed while it writes can leave a hidden draft.
        return {path.name: path.read_bytes() for path in self.home.glob("out/[!.]*")}

    def let_go(self):
        (self.faults / "go").touch()

    def stalled(self):
        """Wait for a worker to stall, and return its parent's pid."""
        note = self.faults / "stalled"
        return int(wait_until(lambda: note.exists() and note.read_text()))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, ball_model):
    return Site(tmp_path_factory.mktemp("site"), ball_model)


@pytest.fixture
def site(undisturbed):
    shutil.rmtree(undisturbed.home / "out", ignore_errors=True)
    for name in ("go", "stalled"):
        (undisturbed.faults / name).unlink(missing_ok=True)
    yield undisturbed
    undisturbed.let_go()


def test_a_file_that_crashes_the_decoder_costs_only_that_file(undisturbed):
    rows = records(undisturbed.expected["tumorsense.jsonl"].decode())
    assert [row["path"] for row in rows] == [f"in/{name}" for name in NAMES]
    (failed,) = (row for row in rows if row["status"] == "error")
    assert "1-crash.png crashed the decoder" in failed["reason"]
    assert undisturbed.result.returncode == 1


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_with_no_row_lost_or_repeated(site, how, code):
    with site.predict("--json", "--workers", 2, how=start) as process, ExitStack() as stack:
        stack.callback(process.kill)  # So that a failure cannot leave it waiting.
        # Results arrive while a later scan is still stuck.
        early = records("".join(process.stdout.readline() for _ in range(3)))
        site.stalled()
        workers = psutil.Process(process.pid).children()
        process.send_signal(how)
        _, complaint = process.communicate(timeout=120)
    site.let_go()
    assert [row["path"] for row in early] == [f"in/{name}" for name in NAMES[:3]]
    assert process.returncode == code
    assert "Traceback" not in complaint
    wait_until(lambda: all(map(_ended, workers)))

    if how == signal.SIGINT:
        page = (site.home / "out/index.html").read_text(encoding="utf-8")
        assert ("2.png" in page, "3-stall" in page) == (True, False)

    resumed = site.predict("--json", "--resume", "--workers", 1)
    assert [row["path"] for row in records(resumed.stdout)] == [f"in/{name}" for name in NAMES[3:]]
    assert resumed.returncode == 1  # The error from before the stop still counts.
    assert site.files() == site.expected


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(site):
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **here) as cluster, ExitStack() as stack:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        command += ["--no-dashboard", f"--local-directory={site.home / 'dask'}"]
        pids = []
        for _ in range(2):
            worker = subprocess.Popen(command, env=site.env, stderr=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(worker.kill)
            pids.append(worker.pid)
        wait_until(lambda: len(cluster.scheduler.workers) == 2)
        process = stack.enter_context(site.predict("--scheduler", address, how=start))
        stack.callback(process.kill)
        victim = site.stalled()
        assert victim in pids
        os.kill(victim, signal.SIGKILL)
        site.let_go()
        table, _ = process.communicate(timeout=300)
        assert len(cluster.scheduler.workers) == 1
    assert table == site.result.stdout
    assert site.files() == site.expected


def _ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
