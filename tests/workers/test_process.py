import errno
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from tumorsense import ReadError
from tumorsense.readers.limits import check_size
from tumorsense.workers.process import Crashed, Isolated, TimedOut


def test_answers_and_errors_come_back_and_the_process_carries_on():
    with closing(Isolated(threads=3)) as process:
        assert process.call(os.write, 1, b"a library's chatter") == 19
        with pytest.raises(ReadError, match=r"vast\.png has more than"):
            process.call(check_size, (10**6, 10**6), name="vast.png")
        with pytest.raises(RuntimeError, match=r"^ValueError in \w+\.py, line \d+$"):
            process.call(int, "Doe^Jane")
        assert process.call(os.getenv, "OMP_NUM_THREADS") == "3"


def test_a_crash_is_reported_and_leaves_no_files():
    process = Isolated()
    left = Path(process.call(tempfile.mkdtemp))
    assert left.parent == process.scratch
    with pytest.raises(Crashed, match="crashed"):
        process.call(os._exit, 139)
    assert not process.alive
    assert not process.scratch.exists()


def test_a_call_that_hangs_is_ended():
    with pytest.raises(TimedOut, match=r"more than 0\.2 seconds"):
        Isolated(seconds=0.2).call(time.sleep, 600)


def test_the_process_cleans_up_when_its_parent_dies():
    code = (
        "import os; from tumorsense.workers.process import Isolated; process = Isolated();"
        "print(process.call(os.fspath, process.scratch), flush=True); os._exit(1)"
    )
    parent = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    scratch = Path(parent.stdout.strip())
    assert scratch.name.startswith("tumorsense-")
    deadline = time.monotonic() + 60
    while scratch.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not scratch.exists()


def test_a_dead_pipe_as_windows_reports_it_is_a_crash_like_any_other():
    def invalid(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    process = Isolated()
    with process._process.stdin:
        process._process.stdin = SimpleNamespace(write=invalid, close=invalid)
        with pytest.raises(Crashed):
            process.call(os.getpid)
    assert not process.alive
    assert not process.scratch.exists()


def test_on_windows_the_process_is_out_of_reach_of_ctrl_c(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", popen := MagicMock())
    Isolated().close()
    assert popen.call_args.kwargs["creationflags"] == 0x200
