"""From a study's images to its result files, in a process that a damaged image can crash."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from tumorsense.core.errors import TumorSenseError
from tumorsense.workers.pool import WorkerPool

if TYPE_CHECKING:
    from tumorsense.runtime.analyzer import Analyzer


def results(pool: WorkerPool, images: Path, cut_off: bool) -> dict[str, bytes]:
    """Return the files to send, under names that sort in the order to send them.

    Raises:
        TumorSenseError: With the cause of any failure.
    """
    return pool.call("The study", _results, images, cut_off)


def _results(analyzer: Analyzer, images: Path, cut_off: bool) -> dict[str, bytes]:
    from tumorsense.pacs.partial import never_cleared_in_part
    from tumorsense.readers.discovery.find import find_items
    from tumorsense.writers.dicom.results import dicom_results, file_bytes

    files = {}
    # Careless anonymising can leave several patients under one Study Instance UID.
    for item in find_items([images]):
        analysis = never_cleared_in_part(analyzer.analyze(item), images, cut_off)
        if not (results := dicom_results(analysis, datetime.now())):
            raise TumorSenseError(analysis.reason or "The study holds no image.")
        for result in results:
            name = f"{result.SeriesNumber}-{result.InstanceNumber:04d}-{result.SOPInstanceUID}.dcm"
            files[name] = file_bytes(result)
    return files
