"""Scoring a model on a dataset, apart from whatever the model or its training could have seen."""

import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError
from tumorsense.core.progress import Progress, silent
from tumorsense.core.scan import Scan
from tumorsense.core.wording import DISCLAIMER
from tumorsense.datasets.duplicates.fingerprints import recognised
from tumorsense.datasets.duplicates.thumbnails import Sketches, sketch, sketch_rows
from tumorsense.datasets.groups import EARLIER, find_leaks
from tumorsense.datasets.names import SPLIT_NAMES
from tumorsense.datasets.rows import Row
from tumorsense.evaluation.metrics import slice_figures
from tumorsense.evaluation.outcomes import Outcome, run_rows
from tumorsense.evaluation.studies import study_figures
from tumorsense.evaluation.tables import Figures
from tumorsense.models.folder import FINGERPRINTS, read_checked
from tumorsense.models.predictor import Model
from tumorsense.readers.discovery.find import find_items
from tumorsense.runtime.analyzer import Analyzer

ALL = "all"
LEFT_OUT = {
    "trained": "the model was trained on",
    "copy": "have a copy in an earlier split",
    "patient": "share a patient with an earlier split or with a training picture",
}


@dataclass(frozen=True)
class Evaluation:
    """A model's outcomes on one split.

    Attributes:
        split: Its name, or ALL.
        outcomes: For every row that could be read.
        left_out: The rows that are not clean, each with its key in LEFT_OUT.
        unreadable: The other rows, each with its cause.
    """

    split: str
    outcomes: list[Outcome]
    left_out: dict[Row, str]
    unreadable: dict[Row, str]

    @property
    def clean(self) -> list[Outcome]:
        """The outcomes on pictures and patients that are new to the model."""
        return [outcome for outcome in self.outcomes if outcome.row not in self.left_out]


def evaluate(
    analyzer: Analyzer, rows: Sequence[Row], split: str, progress: Progress = silent
) -> Evaluation:
    """Analyse the rows of a split, and find which of them are not a fair test."""
    chosen = [row for row in rows if split in (row.split, ALL)]
    stored = stored_fingerprints(analyzer.model)
    sketches = {}

    def keep_sketch(row: Row, scan: Scan) -> None:
        if not scan.refusal:
            sketches[row] = sketch(scan)

    run = run_rows(analyzer, chosen, progress("Analysing", len(chosen)), keep_sketch)
    if not run.outcomes:
        raise DataError(f"No scan could be read. The first: {next(iter(run.unreadable.values()))}")
    if earlier := [row for row in rows if row.split in EARLIER.get(split, ())]:
        sketches.update(sketch_rows(earlier, progress("Looking for leaks", len(earlier))))
    left_out: dict[Row, str] = {**find_leaks(rows, split, sketches)}
    for row, reason in familiar(chosen, sketches, stored).items():
        if reason == "trained" or row not in left_out:
            left_out[row] = reason
    return Evaluation(split, run.outcomes, left_out, run.unreadable)


def choose_split(rows: Sequence[Row], asked: str | None) -> str:
    """Return the split that was asked for, in any spelling. By default `test`, `val` or ALL."""
    splits = [*sorted({row.split for row in rows} - {""}), ALL]
    if not asked:
        return next(name for name in ("test", "val", ALL) if name in splits)
    if (name := SPLIT_NAMES.find(asked) or asked.lower()) not in splits:
        raise DataError(
            f"The dataset has no split named {asked}. Choose from: {', '.join(splits)}."
        )
    return name


def familiar(rows: Sequence[Row], sketches: Sketches, stored: NDArray[np.uint8]) -> dict[Row, str]:
    """Name the rows that a model was trained on, and the other rows of their patients."""
    trained = recognised(rows, sketches, stored)
    patients = {row.person for row in trained} - {""}
    kin = {row: "patient" for row in rows if row.person in patients}
    return kin | dict.fromkeys(trained, "trained")


def stored_fingerprints(model: Model) -> NDArray[np.uint8]:
    """Return the fingerprints of the pictures that a model was trained on."""
    content = read_checked(model.folder, model.spec, FINGERPRINTS)
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False), np.uint8)


def refusals(analyzer: Analyzer, folder: Path) -> dict[str, Figures]:
    """Count how many scans under a folder are refused, by the name of each one's own folder."""
    kinds: dict[str, Figures] = defaultdict(lambda: {"refused": 0, "count": 0})
    for item in find_items([folder]):
        refused = analyzer.analyze(item).status == "refused"
        kind = kinds[item.files[0].path.parent.name]
        kind["refused"] += refused
        kind["count"] += 1
    return dict(sorted(kinds.items()))


def metrics_of(
    evaluation: Evaluation, model: Model, not_brain_mri: dict[str, Figures] | None = None
) -> Figures:
    """Return the content of `metrics.json`."""
    clean = _figures(evaluation.clean)
    reasons = Counter(evaluation.left_out.get(outcome.row) for outcome in evaluation.outcomes)
    return {
        "format_version": 1,
        "model": model.identity,
        "split": evaluation.split,
        "clean": clean,
        "as_given": _figures(evaluation.outcomes) if evaluation.left_out else clean,
        "left_out": {reason: reasons[reason] for reason in LEFT_OUT},
        "no_patient": sum(not outcome.row.identified for outcome in evaluation.clean),
        "unreadable": len(evaluation.unreadable),
        "not_brain_mri": not_brain_mri,
        "disclaimer": DISCLAIMER,
    }


def _figures(outcomes: Sequence[Outcome]) -> Figures:
    slices, studies = ([o for o in outcomes if o.volume == volume] for volume in (False, True))
    return {
        "slices": slice_figures(slices) if slices else None,
        "studies": study_figures(studies) if studies else None,
    }
