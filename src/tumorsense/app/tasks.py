"""What runs in a worker process, so that a file which crashes a decoder costs only its own row."""

import pickle
from collections.abc import Sequence
from compression import zstd
from typing import NamedTuple

from tumorsense.app.worklist import Records
from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.uploads import group_uploads
from tumorsense.readers.files import File
from tumorsense.readers.read import open_exam
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.writers.records import analysis_record


class Stored(NamedTuple):
    """An analysis, and the exam whose other series can be looked at beside it."""

    analysis: Analysis
    exam: Exam

    def packed(self) -> bytes:
        """Return it for the app's own storage."""
        return zstd.compress(pickle.dumps(self), level=1)

    @staticmethod
    def unpacked(content: bytes) -> Stored:
        """Reverse `packed`. Never give it bytes that a visitor sent."""
        result: Stored = pickle.loads(zstd.decompress(content))
        return result


def records_of(analysis: Analysis) -> Records:
    """Return both forms of a result's record."""
    return Records(analysis_record(analysis), analysis_record(analysis, identify=True))


def group(_: Analyzer, files: Sequence[File]) -> tuple[list[Item], list[Skipped]]:
    """Return the scans among some files, and the files that are none."""
    skipped: list[Skipped] = []
    return group_uploads(files, skipped.append), skipped


def analyze(analyzer: Analyzer, source: Item | Scan, series: str | None) -> tuple[Records, bytes]:
    """Return a scan's records, and its packed Stored."""
    exam = open_exam(source, series)
    analysis = analyzer.analyze(exam)
    return records_of(analysis), Stored(analysis, exam).packed()


def read_series(_: Analyzer, exam: Exam, key: str) -> Scan:
    """Decode one series, only to look at it."""
    for series in exam.series:
        if series.key == key:
            return series.read()
    raise ReadError("The study has no such series.")
