"""Running the real command in another process, with pictures and faults to give it."""

import json
import os
import subprocess
import sys
import time
from functools import cache

import numpy as np
from PIL import Image

from tumorsense.readers.samples import sample_scans

COMMAND = [sys.executable, "-c", "from tumorsense.cli.main import main; main()"]

# In a worker, opening a file named `*crash*` is a segmentation fault, and opening one named
# `*stall*` writes the pid of the worker's parent to `stalled`, then waits until `go` exists.
_FAULTS = """
import os, resource, signal, sys, time
from pathlib import Path

def hook(event, args):
    name = os.path.basename(str(args[0])) if event == "open" else ""
    if "crash" in name and name.endswith(".png"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if "stall" in name and name.endswith(".png"):
        Path(__file__).with_name("stalled").write_text(str(os.getppid()))
        while not Path(__file__).with_name("go").exists():
            time.sleep(0.02)

if "tumorsense.workers.process" in sys.orig_argv:
    sys.addaudithook(hook)
"""


def run(*args, cwd, env=None):
    """Run `tumorsense` to its end."""
    command = [*COMMAND, *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)


def start(*args, cwd, env=None):
    """Start `tumorsense`, and return the process."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, args)], cwd=cwd, env=env, **pipes)


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def write_pictures(folder, names):
    """Write the sample head under each name, with and without its lesion by turns."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.roll(_samples()[number % 2], number, axis=1)).save(folder / name, "PNG")


def with_faults(folder):
    """Return an environment whose workers crash and stall on files so named."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_FAULTS)
    return os.environ | {"PYTHONPATH": str(folder)}


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@cache
def _samples():
    return [scan.pixels for scan in sample_scans()]
