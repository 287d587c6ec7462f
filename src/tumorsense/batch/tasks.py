"""What a worker process does. The parent only names these functions, so imports wait in them."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from tumorsense.batch.job import Job
from tumorsense.core.errors import TumorSenseError
from tumorsense.readers.discovery.items import Item
from tumorsense.writers.folder import save_files
from tumorsense.writers.records import Record, analysis_record, error_record

if TYPE_CHECKING:
    from tumorsense.runtime.analyzer import Analyzer


def identity(job: Job, threads: int | None) -> str:
    """Load the model, and return its identity."""
    return _analyzer(job, threads).model.identity


def cores() -> int:
    """Count the cores that can be used. Unlike os.cpu_count, this heeds a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def process(job: Job, threads: int | None, item: Item) -> Record:
    """Analyse one scan and write its files."""
    analyzer = _analyzer(job, threads)
    try:
        analysis = analyzer.analyze(item, job.series)
        record = analysis_record(analysis)
        if not job.out:
            return record
        from tumorsense.writers.files import result_files

        files = result_files(analysis, job.report, job.dicom)
    except TumorSenseError as error:
        return error_record(item.name, str(error), analyzer.model.identity)
    # A full disk is no fault of the scan. It ends the run, and a resumed run does this scan again.
    return record | {"outputs": save_files(files, item.name, job.out)}


@lru_cache(maxsize=1)
def _analyzer(job: Job, threads: int | None) -> Analyzer:
    from tumorsense.runtime.analyzer import Analyzer

    if job.folder.is_dir():  # Another machine can do without it if every path is absolute.
        os.chdir(job.folder)
    return Analyzer(job.model, threads)
