"""One visitor's results. Nothing here is shared between visitors, and nothing outlives them."""

import hashlib
import io
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.uploads import uploaded_items
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.writers.records import Record, analysis_record, error_record

KEPT_BYTES = 256 * 1024**2
"""For a visitor's decoded scans and their maps. The open scan is kept whatever its size."""

_MAP_BYTES = 5  # A voxel's heatmap value and mask value.
_ONE_AT_A_TIME = Lock()  # Many visitors then need no more working memory than one.


class Upload(NamedTuple):
    """A file as the browser sent it."""

    name: str
    content: bytes


@dataclass(eq=False)
class Result:
    """A scan's answer, which is small enough to keep for every scan.

    Attributes:
        key: The same for the same name and content, and safe to use in a widget's key.
        record: Its JSON record.
        options: Its series as in `Series.options`, the best first.
        series: The series that the visitor chose in place of the best.
    """

    key: str
    record: Record
    options: tuple[tuple[str, str], ...] = ()
    series: str | None = None


class Workspace:
    """Analyses each scan once, and keeps the pixels of the most recently opened ones.

    Attributes:
        results: One for each scan in the inputs, in order.
        newest: The place in `results` of the first scan that the last change added, or else 0.
        skipped: The files in folders and zips that are not scans, and that no study lists.
    """

    def __init__(self, analyzer: Analyzer) -> None:
        self.results: list[Result] = []
        self.newest = 0
        self.skipped: list[Skipped] = []
        self._analyzer = analyzer
        self._busy = Lock()  # Streamlit starts a page's next run before the last has stopped.
        self._inputs: Sequence[Upload | Scan] = []
        self._known: dict[str, Result] = {}
        self._kept: dict[str, Analysis] = {}  # The least recently opened comes first.

    def update(self, inputs: Sequence[Upload | Scan], progress: Callable[[int, int], None]) -> None:
        """Make the results those of these uploads or examples. Only new scans are analysed.

        Args:
            inputs: Everything that the visitor has handed in.
            progress: Told how many scans are done, of how many. If it raises, as Streamlit does
                to restart a page, the next call goes on from there.
        """
        with self._busy:
            if inputs == self._inputs:
                return
            skipped: list[Skipped] = []
            with _sources(inputs, skipped.append) as sources:
                self._known = {key: each for key, each in self._known.items() if key in sources}
                self._kept = {key: each for key, each in self._kept.items() if key in sources}
                shown = {result.key for result in self.results}
                newest = next((place for place, key in enumerate(sources) if key not in shown), 0)
                for place, (key, source) in enumerate(sources.items()):
                    if key not in self._known:
                        progress(place, len(sources))
                        self._add(key, source, opens_next=place == newest)
            items = (source for source in sources.values() if isinstance(source, Item))
            listed = {each for item in items for each in item.skipped}
            self.skipped = [each for each in skipped if each not in listed]
            self.results = [self._known[key] for key in sources]
            self.newest, self._inputs = newest, inputs

    def open(self, result: Result, series: str | None = None) -> Analysis | None:
        """Return a result's analysis, or None if its scan cannot be read.

        The model runs again only for another series, or if the pixels had to make room.
        """
        with self._busy:
            analysis = self._kept.pop(result.key, None)
            if series != result.series or (not analysis and result.record["status"] != "error"):
                with _sources(self._inputs) as sources:
                    result.record, analysis = self._analyze(sources[result.key], series)
                result.series = series
            if analysis:
                self._keep(result.key, analysis)
        return analysis

    def _keep(self, key: str, analysis: Analysis) -> None:
        self._kept[key] = analysis
        while len(self._kept) > 1 and _size(*self._kept.values()) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]

    def _add(self, key: str, source: Item | Scan, opens_next: bool) -> None:
        record, analysis = self._analyze(source, None)
        if analysis and (opens_next or _size(analysis, *self._kept.values()) <= KEPT_BYTES):
            self._keep(key, analysis)
        series = analysis.scan.series if analysis else None
        self._known[key] = Result(key, record, series.options if series else ())

    def _analyze(self, source: Item | Scan, series: str | None) -> tuple[Record, Analysis | None]:
        try:
            with _ONE_AT_A_TIME:
                analysis = self._analyzer.analyze(source, series)
            return analysis_record(analysis), analysis
        except TumorSenseError as error:
            reason = str(error)
        except Exception as error:  # One odd file must not cost the visitor all the others.
            logging.getLogger(__name__).exception("A scan could not be analysed")
            reason = f"{source.name} met an unexpected {type(error).__name__}."
        return error_record(source.name, reason, self._analyzer.model.identity), None


@contextmanager
def _sources(
    inputs: Sequence[Upload | Scan], on_skip: Callable[[Skipped], None] | None = None
) -> Iterator[dict[str, Item | Scan]]:
    """Give the scans in some inputs, by key. Their temporary files go when the block ends."""

    @cache
    def digest(path: Path) -> str:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def key(source: Item | Scan) -> str:
        files = source.files if isinstance(source, Item) else ()
        error = source.error if isinstance(source, Item) else None
        parts = source.name, source.skipped, error, [(f.name, digest(f.path)) for f in files]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    streams = ((each.name, io.BytesIO(each.content)) for each in inputs if isinstance(each, Upload))
    with uploaded_items(streams, on_skip) as items:
        found: list[Item | Scan] = [*(each for each in inputs if isinstance(each, Scan)), *items]
        yield {key(source): source for source in found}


def _size(*analyses: Analysis) -> int:
    return sum(each.scan.pixels.nbytes + _MAP_BYTES * each.scan.pixels.size for each in analyses)
