"""One scan of a job: what a worker does with it, and what its failure gives."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from tumorsense.batch.job import Job
from tumorsense.core.errors import TumorSenseError
from tumorsense.readers.discovery.items import Item
from tumorsense.workers.pool import WorkerError, WorkerPool
from tumorsense.writers.folder import save_files
from tumorsense.writers.records import Record, analysis_record, error_record

if TYPE_CHECKING:
    from tumorsense.runtime.analyzer import Analyzer


def process(pool: WorkerPool, job: Job, item: Item) -> Record:
    """Analyse one scan and write its files. A scan that fails gives an error record."""
    name = f"Study {item.study_id}" if item.kind == "dicom" else item.name
    try:
        return pool.call(name, _in_worker, job, item)
    except WorkerError as error:
        # Its study_id comes from its bytes, and a Dask worker runs in another folder.
        files = tuple(replace(file, path=job.folder / file.path) for file in item.files)
        return error_record(item.name, str(error), pool.load().identity, replace(item, files=files))


def _in_worker(analyzer: Analyzer, job: Job, item: Item) -> Record:
    if job.folder.is_dir():  # Another machine can do without it if every path is absolute.
        os.chdir(job.folder)
    try:
        analysis = analyzer.analyze(item, job.series)
        record = analysis_record(analysis, job.identify)
        record["path"] = item.name  # Here alone, since the user must find the scan again.
        if not job.out:
            return record
        from tumorsense.writers.files import result_files

        files = result_files(analysis, job.report, job.dicom, job.identify)
    except TumorSenseError as error:
        return error_record(item.name, str(error), analyzer.model.identity, item)
    # A full disk is no fault of the scan. It ends the run, and a resumed run does this scan again.
    record["outputs"] = save_files(files, analysis.exam, job.out)
    return record
