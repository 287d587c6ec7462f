"""Decoding uploads in another process, so that a crash there does not end every visit."""

from functools import cache
from pathlib import Path
from threading import Lock

from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.models.predictor import Model
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.read import Source, read_item
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.runtime.volume.gate import sequence_hint
from tumorsense.workers.process import Crashed, Isolated

_LONGEST_SECONDS = 600

_model = cache(Model)


class GuardedAnalyzer(Analyzer):
    """An Analyzer whose Items are decoded elsewhere. That process is replaced after a crash."""

    def __init__(self, model: str | None) -> None:
        super().__init__(model)
        self._process = Isolated(seconds=_LONGEST_SECONDS)
        self._busy = Lock()

    def analyze(self, source: Source, series: str | int | None = None) -> Analysis:
        """Do as `Analyzer.analyze` does. A crash is a ReadError."""
        if isinstance(source, Item):
            source = self._decoded(source, series)
        return super().analyze(source, series)

    def close(self) -> None:
        """End the other process."""
        self._process.close()

    def _decoded(self, item: Item, series: str | int | None) -> Scan:
        judge = self.model.folder if self.model.outlines else None
        with self._busy:
            self._process = self._process.renewed()
            try:
                return self._process.call(_read, item, series, judge)
            except Crashed as cause:
                raise ReadError(f"{item.name} {cause}. It may be damaged.") from None


def _read(item: Item, series: str | int | None, judge: Path | None) -> Scan:
    """The model in `judge` is loaded only if a study's headers leave the choice of series open."""
    if judge is None:
        return read_item(item, series)
    return read_item(item, series, lambda scan: sequence_hint(_model(judge), scan))
