"""The one Room of this process, set up from the environment, and where the app runs."""

import os
from functools import cache
from math import inf
from threading import Lock
from urllib.parse import urlsplit

import streamlit as st

from tumorsense.app.room import Room
from tumorsense.core.addresses import is_loopback
from tumorsense.core.errors import TumorSenseError
from tumorsense.workers.pool import WorkerPool

MODEL_VARIABLE = "TUMORSENSE_MODEL"

_STARTING = Lock()


def shared_room() -> Room:
    """Return the Room, which is made once.

    Raises:
        TumorSenseError: If the model cannot be loaded, or a setting is not a number.
    """
    with _STARTING:
        return _room()


def close_room() -> None:
    """Stop the workers and delete the visitors' files, if the Room was ever made."""
    with _STARTING:
        if _room.cache_info().currsize:
            _room().close()
            _room.cache_clear()


def is_hosted() -> bool:
    """Whether this visitor's uploads may leave their machine. A proxy shows in the page's URL."""
    names = st.get_option("server.address"), urlsplit(st.context.url or "").hostname
    return not all(map(is_loopback, names))


@cache
def _room() -> Room:
    megabytes = _number("TUMORSENSE_APP_STORAGE_MB", 4000)
    hours = _number("TUMORSENSE_APP_HOURS", 12)
    pool = WorkerPool(os.environ.get(MODEL_VARIABLE) or None, size=2)
    try:
        return Room(pool, megabytes, hours)
    except BaseException:
        pool.close()
        raise


def _number(variable: str, default: float) -> float:
    text = os.environ.get(variable) or default
    try:
        if 0 < (number := float(text)) < inf:
            return number
    except ValueError:
        pass
    raise TumorSenseError(f"{variable} must be a number above 0, not {text!r}.")
