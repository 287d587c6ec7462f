"""From settings to a running server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import uvicorn

from tumorsense.server.access import listen
from tumorsense.server.api import create_app
from tumorsense.server.queue import Queue
from tumorsense.server.settings import Settings
from tumorsense.workers.pool import WorkerPool


class Server(NamedTuple):
    """A server whose port is open and whose model is loaded.

    Attributes:
        url: Where it listens.
        run: Answers until Ctrl-C, SIGTERM or `stop`, and then finishes the requests that it has.
        stop: Ends `run` from another thread.
    """

    url: str
    run: Callable[[], None]
    stop: Callable[[], None]


@contextmanager
def open_server(host: str, port: int, model: str | None, settings: Settings) -> Iterator[Server]:
    """Open the port and start the workers, and close both on leaving."""
    with (
        listen(host, port, settings) as listener,
        WorkerPool(model, settings.workers, seconds=settings.analysis_seconds) as pool,
    ):
        app = create_app(Queue(pool, settings.queue), settings)
        config = uvicorn.Config(app, ws="none", log_level="warning", access_log=False)
        server = uvicorn.Server(config)
        address, port = listener.getsockname()[:2]
        yield Server(
            f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}",
            lambda: server.run([listener]),
            lambda: setattr(server, "should_exit", True),
        )
