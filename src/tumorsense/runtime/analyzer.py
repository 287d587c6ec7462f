"""The one Analyzer behind every interface."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from os import PathLike

from tumorsense.core.analysis import Analysis
from tumorsense.core.evidence import Concern, Evidence
from tumorsense.core.exam import Exam
from tumorsense.models.predictor import Model
from tumorsense.readers.read import Source, open_exam, read_main
from tumorsense.runtime.answer import answer
from tumorsense.runtime.sequences import named_sequences
from tumorsense.runtime.slices import analyze_lone_slice, analyze_slice


class Analyzer:
    """A loaded model, ready for any number of scans. Safe to share between threads.

    Args:
        model: A model folder, or `hf://owner/name`. The bundled model if None.
        threads: Cores for one inference. Up to four if None.

    Raises:
        ModelError: If the model is missing, damaged or too new.
    """

    def __init__(
        self, model: str | PathLike[str] | Model | None = None, threads: int | None = None
    ) -> None:
        self.model = model if isinstance(model, Model) else Model(model, threads)

    def analyze(
        self, source: Source, series: str | int | None = None, concerns: Sequence[Concern] = ()
    ) -> Analysis:
        """Analyse one picture, volume or study.

        Args:
            source: The path of a file, folder or zip; a file's bytes; a Pillow image; or an array
                of shape (row, column), (row, column, channel) or (slice, row, column).
            series: The number, UID or part of the description of the series to analyse alone.
            concerns: What the caller knows that the files do not show, such as a broken transfer.

        Raises:
            ReadError: If the source cannot be read. What is readable but not brain MRI gives an
                Analysis whose status is `refused`.
        """
        exam = open_exam(source, series)
        return replace(self._read(exam, (*concerns, *exam.concerns)), exam=exam.info)

    def _read(self, exam: Exam, concerns: Sequence[Concern]) -> Analysis:
        model = self.model
        if exam.refusal:
            return answer(model, None, Evidence.refusal(exam.refusal))
        first, scan = read_main(exam)
        if scan.refusal and not exam.structural[1:]:
            return answer(model, scan, Evidence.refusal(scan.refusal))
        if scan.pixels.ndim == 3 or exam.structural[1:]:
            from tumorsense.runtime.volume.analyze import analyze_study  # SciPy is slow to import.

            return analyze_study(model, exam, first, scan, concerns)
        if scan.spacing or scan.dicom:
            return analyze_lone_slice(model, scan, concerns, named_sequences(first))
        return analyze_slice(model, scan, concerns)


def analyze(source: Source, series: str | int | None = None) -> Analysis:
    """Analyse a scan with the bundled model, which is loaded once. See `Analyzer.analyze`."""
    return _bundled().analyze(source, series)


@cache
def _bundled() -> Analyzer:
    return Analyzer()
