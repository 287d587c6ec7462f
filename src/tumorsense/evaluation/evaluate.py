"""Scoring a model on a dataset, apart from whatever the model or its training could have seen."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError
from tumorsense.core.labels import LabelSet
from tumorsense.core.progress import Progress, silent
from tumorsense.core.wording import DISCLAIMER
from tumorsense.datasets.duplicates.fingerprints import BYTES, recognised
from tumorsense.datasets.duplicates.thumbnails import Thumbnails
from tumorsense.datasets.groups import EARLIER, find_leaks
from tumorsense.datasets.names import SPLIT_NAMES
from tumorsense.datasets.rows import Row
from tumorsense.datasets.studies import as_studies
from tumorsense.evaluation import scoring
from tumorsense.evaluation.folds import fold_figures, one_for_each_scan
from tumorsense.evaluation.metrics import YES_OR_NO, slice_figures
from tumorsense.evaluation.outcomes import Evaluation, Outcome, grouped, truth_of
from tumorsense.evaluation.statistics import Figures
from tumorsense.evaluation.studies import study_figures
from tumorsense.models.folder import CALIBRATION_FINGERPRINTS, FINGERPRINTS, read_checked
from tumorsense.models.predictor import Model

ALL = "all"
LEFT_OUT = {
    "trained": "the model was trained on",
    "calibrated": "calibrated the model",
    "copy": "have a copy in an earlier split",
    "patient": "share a patient with an earlier split or with a scan that the model has seen",
}
"""Why a scan is not clean, the gravest reason first."""


def evaluate(
    model: Model, rows: Sequence[Row], split: str, progress: Progress = silent
) -> Evaluation:
    """Analyse the pictures and studies of a split, and find which of them are not a fair test."""
    files = [row for row in rows if split in (row.split, ALL)]
    earlier = [row for row in rows if row.split in EARLIER.get(split, ())]
    with scoring.workers(model.folder) as pool:
        scored = scoring.score_rows(pool, as_studies(files), progress)
        if not scored.outcomes:
            cause = next(iter(scored.unreadable.values()))
            raise DataError(f"No scan could be read. The first: {cause}")
        others = scoring.thumbnails_of(pool, earlier, progress) if earlier else {}
    files = scoring.files_of(outcome.row for outcome in scored.outcomes)
    findings = (
        find_leaks([*earlier, *files], split, {**scored.thumbnails, **others}),
        familiar(files, scored.thumbnails, stored_fingerprints(model)),
        familiar(
            files,
            scored.thumbnails,
            stored_fingerprints(model, CALIBRATION_FINGERPRINTS),
            "calibrated",
        ),
    )
    left_out = {}
    for outcome in scored.outcomes:
        reasons = {each.get(file) for each in findings for file in scoring.files_of([outcome.row])}
        if gravest := next((reason for reason in LEFT_OUT if reason in reasons), None):
            left_out[outcome.row] = gravest
    return replace(scored, split=split, left_out=left_out)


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


def require_known_label(rows: Sequence[Row], models: Sequence[Model]) -> None:
    """Find out before the long work that some model can give some label of the dataset."""
    given = sorted({row.label for row in rows})
    if not any(truth_of(label, model.spec.labels) for model in models for label in given):
        known = dict.fromkeys(key for model in models for key in model.spec.labels.keys)
        raise DataError(
            f"The model cannot give any of the labels {', '.join(given)}. It gives "
            f"{', '.join(known)}. Rename them with --map OLD=NEW, or train a model on them."
        )


def familiar(
    rows: Sequence[Row], thumbnails: Thumbnails, stored: NDArray[np.uint8], how: str = "trained"
) -> dict[Row, str]:
    """Name the rows that are among stored fingerprints, and the other rows of their patients."""
    seen = recognised(rows, thumbnails, stored)
    patients = {row.person for row in seen} - {""}
    return {row: "patient" for row in rows if row.person in patients} | dict.fromkeys(seen, how)


def stored_fingerprints(model: Model, name: str = FINGERPRINTS) -> NDArray[np.uint8]:
    """Return the fingerprints of the pictures that trained a model, or that calibrated it."""
    if name not in model.spec.checksums:
        return np.zeros((0, BYTES), np.uint8)
    content = read_checked(model.folder, model.spec, name)
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False), np.uint8)


def metrics_of(evaluation: Evaluation, not_brain_mri: Figures | None = None) -> Figures:
    """Return the content of `metrics.json`."""
    outcomes = one_for_each_scan(evaluation.outcomes)
    clean = [o for o in outcomes if o.row not in evaluation.left_out]
    figures = _figures(clean)
    reasons = Counter(evaluation.left_out.get(o.row) for o in outcomes)
    foreign = grouped([o for o in outcomes if o.truth is None], lambda o: o.row.label)
    return {
        "format_version": 1,
        "model": evaluation.model,
        "split": evaluation.split,
        "names": label_names(outcomes[0].labels),
        "cross_validation": fold_figures([o for o in evaluation.clean if o.truth]),
        "clean": figures,
        "as_given": _figures(outcomes) if evaluation.left_out else figures,
        "left_out": {reason: reasons[reason] for reason in LEFT_OUT},
        "cannot_give": {label: _answers(own) for label, own in foreign.items()},
        "no_patient": sum(not o.row.identified for o in clean),
        "unreadable": len(evaluation.unreadable),
        "not_brain_mri": not_brain_mri,
        "disclaimer": DISCLAIMER,
    }


def label_names(labels: LabelSet) -> dict[str, str]:
    """Return what to show for each label that a table can hold."""
    sets = (labels, YES_OR_NO) if labels.negative == YES_OR_NO.negative else (labels,)
    return {key: each.name(key) for each in sets for key in each.keys}


def _figures(outcomes: Sequence[Outcome]) -> Figures:
    slices, studies = ([o for o in outcomes if o.truth and o.volume == v] for v in (False, True))
    return {
        "slices": slice_figures(slices) if slices else None,
        "studies": study_figures(studies) if studies else None,
    }


def _answers(outcomes: Sequence[Outcome]) -> Figures:
    return {
        "scans": len(outcomes),
        "answers": dict(Counter(o.label or "refused" for o in outcomes).most_common()),
        "found_ok": sum(o.found and o.ok for o in outcomes),
        "cleared_ok": sum(o.cleared for o in outcomes),
    }
