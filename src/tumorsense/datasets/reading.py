"""Reading many rows side by side."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from tumorsense.core.cores import usable_cores
from tumorsense.core.errors import ReadError

_MOST_THREADS = 8  # Each holds a decoded scan.
_AHEAD = 64


def read_each[R, T](rows: Iterable[R], read: Callable[[R], T]) -> Iterator[T | ReadError]:
    """Read rows on a few threads, in order, giving the error for a row that cannot be read."""

    def attempt(row: R) -> T | ReadError:
        try:
            return read(row)
        except ReadError as error:
            return ReadError(str(error))  # Without the traceback, which holds the pixels.

    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        yield from pool.map(attempt, rows, buffersize=_AHEAD)
