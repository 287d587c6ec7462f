"""One process that analyses uploads, and is replaced when a file crashes it."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

from tumorsense.core.errors import ModelError, ReadError
from tumorsense.readers.files import File
from tumorsense.server import answers
from tumorsense.server.schema import ModelInfo, Options
from tumorsense.workers.process import Crashed, Isolated

_log = logging.getLogger(__name__)


class Worker:
    """The server's handle on the process, for one thread at a time.

    Args:
        folder: The model.
        seconds: How long one analysis may take.
    """

    def __init__(self, folder: Path, seconds: float) -> None:
        self._folder = folder
        self._process = Isolated(seconds=seconds)
        self._closed = False

    def load(self) -> ModelInfo:
        """Load the model, and describe it."""
        try:
            return self._process.call(answers.load, self._folder)
        except Crashed:
            raise ModelError(f"A worker stopped while it loaded {self._folder}.") from None

    def answer(self, upload: IO[bytes], name: str, options: Options, alone: bool) -> str:
        """Return an upload's JSON. Its bytes are on disk only while they are analysed."""
        if not self._process.alive:
            self._replace()
        file = File(self._process.scratch / "upload", name)
        try:
            with file.path.open("wb") as copy:
                shutil.copyfileobj(upload, copy)
            return self._process.call(answers.answer, self._folder, file, options, alone)
        except Crashed as cause:
            if not self._closed:
                _log.warning("An upload %s. Its worker is being replaced.", cause)
                self._replace()
            raise ReadError(f"{name} {cause}. It may be damaged.") from None
        finally:
            file.path.unlink(missing_ok=True)

    def close(self) -> None:
        """End the process, busy or not."""
        self._closed = True
        self._process.close()

    def _replace(self) -> None:
        self._process = self._process.renewed()
        with suppress(ModelError):  # The next analysis tries again, and reports it.
            self.load()
