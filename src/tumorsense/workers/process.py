"""Calls made in another process, so that a file which crashes a decoder costs only its own call.

A pool from `concurrent.futures` fails every pending task when one process dies, and leaves its
processes behind when the parent is killed. This process ends as soon as its pipe closes.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock, Timer
from time import monotonic
from typing import Any, cast

from tumorsense.core.errors import TumorSenseError

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


class Crashed(Exception):
    """The process died. The message completes a sentence that starts with a file name."""


class TimedOut(Exception):
    """The process was ended for taking too long. The message is worded as that of `Crashed`."""


class Isolated:
    """A process that takes one call at a time. It starts at once, and is of no use after a crash.

    Args:
        threads: How many threads its numerical libraries may use. Their own choice if None.
        seconds: How long one call may take. For ever if None.

    Attributes:
        scratch: Its private temporary folder, which is deleted however the process ends.
    """

    def __init__(self, threads: int | None = None, seconds: float | None = None) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="tumorsense-"))
        self._threads, self._seconds = threads, seconds
        self._closing = Lock()
        limits = dict.fromkeys(_THREAD_LIMITS, str(threads)) if threads else {}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self.scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Native decoders print there, at times from the header.
            env=os.environ | limits,
            # The parent decides what Ctrl-C means. POSIX takes the first, Windows the second.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    @property
    def alive(self) -> bool:
        """Whether it can take another call."""
        return self._process.poll() is None

    def call[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function there.

        Raises:
            Crashed: The process died or was closed.
            TimedOut: It overran.
            TumorSenseError: As the function raised it.
            RuntimeError: The function raised something else. It says what and where, but leaves
                out the message, which could quote a patient's details.
        """
        assert self._process.stdin and self._process.stdout
        question = pickle.dumps((function, args, kwargs))
        started, alarm = monotonic(), Timer(self._seconds or 0, self._process.kill)
        if self._seconds:
            alarm.start()
        try:
            self._process.stdin.write(question)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            late = self._seconds and monotonic() - started >= self._seconds
            self.close()
            if late:
                raise TimedOut(f"took more than {self._seconds:g} seconds to analyse") from None
            raise Crashed("crashed the decoder or ran out of memory") from None
        finally:
            alarm.cancel()
        if error:
            raise error
        return cast(T, result)

    def close(self) -> None:
        """End the process at once, busy or not. Any thread may do so."""
        # Closing flushes the pipe. A dead one gives EPIPE, or on Windows EINVAL.
        with self._closing, suppress(OSError), self._process:
            self._process.kill()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _serve(scratch: str) -> None:
    # A service manager signals every process, and the parent may want to finish its work first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    tempfile.tempdir = scratch
    # Whatever a library prints must stay out of the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        while True:  # Until the pipe closes, which raises.
            answers.write(pickle.dumps(_answer(*pickle.load(sys.stdin.buffer))))
            answers.flush()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _answer(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Exception | None]:
    try:
        return function(*args, **kwargs), None
    except TumorSenseError as error:
        return None, error
    except MemoryError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(frame.filename).name}, line {frame.lineno}"
        return None, RuntimeError(f"{type(error).__name__} in {where}")


if __name__ == "__main__":
    _serve(sys.argv[1])
