"""From a study's images to its result files, in a process that a damaged image can crash."""

from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tumorsense.core.errors import TumorSenseError
from tumorsense.workers.process import Crashed, Isolated

if TYPE_CHECKING:
    from tumorsense.runtime.analyzer import Analyzer

_LONGEST_SECONDS = 600


class Analyst:
    """Loads the model at once, so that a wrong `model` is known before any study is taken."""

    def __init__(self, model: str | None) -> None:
        self._model = model
        self._process = Isolated(seconds=_LONGEST_SECONDS)
        try:
            self.identity = self._process.call(_identity, model)
        except BaseException as error:
            self.close()
            if isinstance(error, Crashed | RuntimeError):
                raise TumorSenseError(f"The model could not be loaded: {error}.") from None
            raise

    def results(self, images: Path, cut_off: bool) -> dict[str, bytes]:
        """Return the files to send, under names that sort in the order to send them.

        Raises:
            TumorSenseError: With the cause of any failure.
        """
        try:
            # One crash may be no fault of the study: the system kills when memory is short.
            with suppress(Crashed):
                return self._attempt(images, cut_off)
            return self._attempt(images, cut_off)
        except Crashed as error:
            raise TumorSenseError(f"The study {error}.") from None
        except RuntimeError as error:
            raise TumorSenseError(f"The study could not be analysed ({error}).") from None

    def close(self) -> None:
        """End the process. It writes nothing to the spool, so nothing is left half done."""
        self._process.close()

    def _attempt(self, images: Path, cut_off: bool) -> dict[str, bytes]:
        self._process = self._process.renewed()
        return self._process.call(_results, self._model, images, cut_off)


@cache
def _analyzer(model: str | None) -> Analyzer:
    from tumorsense.runtime.analyzer import Analyzer  # Only the other process needs it.

    return Analyzer(model)


def _identity(model: str | None) -> str:
    return _analyzer(model).model.identity


def _results(model: str | None, images: Path, cut_off: bool) -> dict[str, bytes]:
    from tumorsense.pacs.partial import never_cleared_in_part
    from tumorsense.readers.discovery.find import find_items
    from tumorsense.writers.dicom.results import dicom_results, file_bytes

    files = {}
    # Careless anonymising can leave several patients under one Study Instance UID.
    for item in find_items([images]):
        analysis = never_cleared_in_part(_analyzer(model).analyze(item), images, cut_off)
        if not (results := dicom_results(analysis, datetime.now())):
            raise TumorSenseError(analysis.reason or "The study holds no image.")
        for result in results:
            name = f"{result.SeriesNumber}-{result.InstanceNumber:04d}-{result.SOPInstanceUID}.dcm"
            files[name] = file_bytes(result)
    return files
