"""From a study's images and history to the objects to send. The heavy imports are the worker's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tumorsense.core.errors import ReadError
from tumorsense.core.evidence import Concern
from tumorsense.pacs.state import History, Report
from tumorsense.workers.pool import WorkerPool

if TYPE_CHECKING:
    from tumorsense.core.analysis import Analysis
    from tumorsense.runtime.analyzer import Analyzer

_UNFINISHED = Concern(
    "partial_coverage", "A transfer of the study was not finished, so images may be missing."
)
_FOUND_BEFORE = Concern("unconfirmed_finding", "An earlier analysis of this study had a finding.")
_UNREADABLE = Concern("unread_series", "Some images of the study could not be read.")
_WITHDRAWN = "Further images of the study arrived, and it could not be analysed with them."


class Results(NamedTuple):
    """The files to send, under names that sort in the order to send them, and the new history."""

    files: dict[str, bytes]
    history: History


def analyse(
    pool: WorkerPool, identify: bool, images: Path, unfinished: bool, history: History
) -> Results:
    """Analyse what has arrived of a study, in a worker.

    Raises:
        ReadError: With the cause of any failure.
    """
    concerns = [_UNFINISHED] * unfinished + [_FOUND_BEFORE] * history.found
    try:
        return pool.call("The study", _analyse, images, concerns, history, identify)
    except ReadError:
        # An all-clear must not stand for a study that has since grown.
        if any(reports[-1].cleared for reports in history.by_study().values()):
            with suppress(ReadError):
                return pool.call("The study", _withdraw, images, history, identify)
        raise


def _analyse(
    analyzer: Analyzer, images: Path, concerns: list[Concern], history: History, identify: bool
) -> Results:
    from tumorsense.pacs.partial import watched
    from tumorsense.readers.discovery.find import find_items
    from tumorsense.readers.read import open_exam

    # Careless anonymising can leave several patients under one Study Instance UID.
    items = list(find_items([images]))
    studies = [item for item in items if item.kind == "dicom"] or items
    concerns = concerns + [_UNREADABLE] * (len(studies) < len(items))
    reported = history.by_study()

    def analyses() -> Iterator[Analysis]:
        for exam in map(open_exam, studies):
            # A stray object that comes once the images have expired says nothing of the study.
            if exam.structural or exam.unread or exam.study_id not in reported:
                yield analyzer.analyze(watched(exam), concerns=concerns)

    return _results(analyses(), history, identify)


def _withdraw(analyzer: Analyzer, images: Path, history: History, identify: bool) -> Results:
    """Refuse the study from its headers, which decodes nothing."""
    from tumorsense.readers.discovery.find import find_items
    from tumorsense.readers.read import open_exam

    reported = history.by_study()
    exams = [open_exam(item) for item in find_items([images]) if item.study_id in reported]
    if not exams:
        raise ReadError(_WITHDRAWN)
    refused = (replace(exam, refusal=_WITHDRAWN, structural=()) for exam in exams)
    return _results(map(analyzer.analyze, refused), history, identify)


def _results(analyses: Iterable[Analysis], history: History, identify: bool) -> Results:
    from tumorsense.writers.dicom.identity import result_key
    from tumorsense.writers.dicom.results import dicom_results, file_bytes

    files, reports, found = {}, list(history.reports), history.found
    for analysis in analyses:
        found |= analysis.found
        key, earlier = result_key(analysis), history.by_study().get(analysis.exam.study_id, [])
        is_repeat = bool(earlier) and earlier[-1].result_key == key
        # A repeat is made as it was the first time, and so gets the same UIDs.
        last = earlier[-2:-1] if is_repeat else earlier[-1:]
        replaces = [(report.series_uid, report.instance_uid) for report in last]
        if not (objects := dicom_results(analysis, datetime.now(), replaces, identify)):
            raise ReadError(analysis.reason or "The study holds no image.")
        for each in objects:
            name = f"{each.SeriesNumber}-{each.InstanceNumber:04d}-{each.SOPInstanceUID}.dcm"
            files[name] = file_bytes(each)
            if each.Modality == "SR" and not is_repeat:
                report = Report(
                    file=name,
                    study_id=analysis.exam.study_id,
                    result_key=key,
                    cleared=analysis.cleared,
                    series_uid=each.SeriesInstanceUID,
                    instance_uid=each.SOPInstanceUID,
                )
                reports.append(report)
    return Results(files, History(found=found, reports=tuple(reports)))
