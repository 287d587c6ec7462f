"""The bounded queue before the workers."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from typing import IO

from fastapi import HTTPException

from tumorsense.readers.files import File
from tumorsense.server import answers
from tumorsense.server.intake import overloaded
from tumorsense.server.schema import Options
from tumorsense.workers.pool import Worker, WorkerPool


class Queue:
    """Starts the workers, and waits until each has loaded the model.

    Args:
        pool: The workers.
        places: How many uploads may wait for one.

    Attributes:
        info: Describes the model.
        admitted: How many analyses are running or waiting.
    """

    def __init__(self, pool: WorkerPool, places: int) -> None:
        self._pool = pool
        self._capacity = pool.size + places
        self._turns = asyncio.Semaphore(pool.size)  # First come, first served.
        pool.load(every_worker=True)
        self.info = pool.call("The model", answers.describe)
        self.admitted = 0

    def check_room(self) -> None:
        """Refuse a request that the queue has no place for."""
        if self.admitted >= self._capacity:
            raise overloaded()

    async def answer(
        self, upload: IO[bytes], name: str, options: Options, left: Callable[[], Awaitable[bool]]
    ) -> str:
        """Wait for a worker and return its JSON, unless the caller has `left` by then."""
        self.check_room()
        self.admitted += 1
        waits = self._turns.locked()
        try:
            async with self._turns:
                if waits and await left():
                    raise HTTPException(400, "The request was broken off.")
                # Not its name, which the log would repeat and which may be a patient's.
                work = partial(self._pool.run, "The upload", partial(_ask, upload, name, options))
                return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self.admitted -= 1


def _ask(upload: IO[bytes], name: str, options: Options, worker: Worker) -> str:
    """The bytes are on disk only while they are analysed, and go however the worker ends."""
    file = File(worker.process.scratch / "upload", name)
    try:
        upload.seek(0)
        with file.path.open("wb") as copy:
            shutil.copyfileobj(upload, copy)
        return worker.call(answers.answer, file, options)
    finally:
        file.path.unlink(missing_ok=True)
