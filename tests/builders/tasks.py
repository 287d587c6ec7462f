"""Tasks that misbehave in a worker. It imports them from here, so this file stays light."""

import os
import time

from tumorsense.core.errors import ReadError


def behave(analyzer, how):
    """Do as a word says. A path crashes the worker, unless it is a file; then it becomes one."""
    match how:
        case "crash":
            os._exit(139)
        case "hang":
            time.sleep(600)
        case "bug":
            raise KeyError("Doe^Jane")
        case "unreadable":
            raise ReadError("It is cut short.")
        case os.PathLike() if not how.exists():
            how.touch()
            os._exit(139)
    return os.getpid(), id(analyzer)
