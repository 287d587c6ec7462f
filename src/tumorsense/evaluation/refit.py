"""Calibrating a model's weights on held-out outcomes, and writing its finished folder."""

import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tumorsense.core.errors import DataError
from tumorsense.core.files import write_whole
from tumorsense.core.progress import Progress, silent
from tumorsense.datasets.duplicates.fingerprints import fingerprint_rows
from tumorsense.datasets.rows import Row
from tumorsense.evaluation.calibration.check import Check, cross_check
from tumorsense.evaluation.calibration.fit import FEWEST, FIELDS, fit_new, refit, usable, with_gate
from tumorsense.evaluation.card import HISTORY, card_files
from tumorsense.evaluation.evaluate import evaluate, label_names, metrics_of
from tumorsense.evaluation.metrics import reliability, summary
from tumorsense.evaluation.outcomes import Evaluation, Outcome, count_patients
from tumorsense.evaluation.scoring import files_of
from tumorsense.evaluation.statistics import Figures
from tumorsense.evaluation.studies import study_counts
from tumorsense.evaluation.tables import Table, count_table, measure_table
from tumorsense.models.folder import (
    CALIBRATION_FINGERPRINTS,
    CARD,
    FINGERPRINTS,
    SPEC,
    describe,
    require_empty,
    write_spec,
)
from tumorsense.models.predictor import Model
from tumorsense.models.spec import Spec

_CLEARING = (
    "No scan is cleared more easily than before, unless about a hundred named patients with a "
    "tumour on its sequence proved that safe."
)
_FLATTERED = (
    "The figures of those scans flatter the thresholds, so judge them on other patients with "
    "`tumorsense evaluate`."
)


@dataclass(frozen=True)
class Finished:
    """A model folder that was written.

    Attributes:
        evaluation: The held-out outcomes, decided as that model would decide them.
        metrics: Their figures.
        notes: What was fitted and what was kept, and why.
        checks: By `slices` or `studies`, where an earlier calibration had to be beaten.
    """

    evaluation: Evaluation
    metrics: Figures
    notes: list[str]
    checks: dict[str, Check]


def finish_model(
    weights: Path,
    spec: Spec,
    held_out: Evaluation,
    out: Path,
    *,
    new: bool,
    noisy: Collection[str] = (),
    not_brain_mri: Figures | None = None,
) -> Finished:
    """Write a model folder that is calibrated on clean held-out outcomes, with its card.

    Its description arrives last, so an interrupted run never leaves a model that loads.

    Args:
        weights: A folder with the networks, and any fingerprints and training history.
        held_out: From these weights, or from fold models that were trained in the same way.
        new: Whether to calibrate from nothing. Otherwise the calibration in `spec` stays, unless
            a refit is better out of fold.
        noisy: The sources whose labels are often wrong, or whose slices may not show the lesion.
        not_brain_mri: From `scoring.count_refusals`, for the card.
    """
    if new:
        checks, spec = {}, fit_new(spec, held_out.clean, noisy)
    else:
        checks = _checks(spec, held_out, noisy)
        spec = _improved(spec, checks, held_out, noisy)
    return _write(weights, spec, held_out, checks, out, not_brain_mri)


def calibrate(
    model: Model, rows: Sequence[Row], split: str, out: Path, progress: Progress = silent
) -> Finished:
    """Write a recalibrated copy of a model into a new folder.

    Raises:
        DataError: If the copy would be no better. Nothing is then written.
    """
    require_empty(out)
    held_out = evaluate(model, rows, split, progress)
    checks = _checks(model.spec, held_out)
    if all(check.objection for check in checks.values()):
        raise DataError(" ".join(["No model was written.", *_notes(held_out, checks)]))
    spec = _improved(model.spec, checks, held_out).model_copy(update={"name": out.resolve().name})
    return _write(model.folder, spec, held_out, checks, out)


def before_and_after(checks: Mapping[str, Check]) -> list[Table]:
    """Compare the calibrations that were replaced with their refits, out of fold."""
    tables = []
    for kind, check in checks.items():
        if check.objection:
            continue
        title = f"{kind.capitalize()}, out of fold"
        sets = {"Before": check.before, "After": check.after}
        if kind == "studies":
            tables.append(count_table(title, {n: study_counts(own) for n, own in sets.items()}))
        else:
            columns = {name: summary(own) | reliability(own) for name, own in sets.items()}
            names = label_names(check.before[0].labels)
            omit = "dice", "cam_hit", "cam_chance", "refused", "sequence_accuracy"
            tables.append(measure_table(title, columns, names, omit))
    return tables


def _checks(spec: Spec, held_out: Evaluation, noisy: Collection[str] = ()) -> dict[str, Check]:
    return {kind: cross_check(spec, held_out.clean, kind, noisy) for kind in _kinds(held_out)}


def _improved(
    spec: Spec, checks: Mapping[str, Check], held_out: Evaluation, noisy: Collection[str] = ()
) -> Spec:
    for kind, check in checks.items():
        if not check.objection:
            spec = refit(spec, check.before, kind, noisy)
    return with_gate(spec, held_out.clean)


def _kinds(held_out: Evaluation) -> list[str]:
    return sorted({"studies" if o.volume else "slices" for o in held_out.outcomes})


def _fitted_on(held_out: Evaluation, checks: Mapping[str, Check], kind: str) -> list[Outcome]:
    outcomes = usable(held_out.clean, kind)
    kept = count_patients(outcomes) < FEWEST or (kind in checks and checks[kind].objection)
    return [] if kept else outcomes


def _notes(held_out: Evaluation, checks: Mapping[str, Check]) -> list[str]:
    notes = []
    for kind in _kinds(held_out):
        if used := _fitted_on(held_out, checks, kind):
            scans = f"{len({o.row for o in used}):,} held-out {kind}"
            notes.append(f"It was calibrated on {scans} of {count_patients(used):,} patients.")
        elif kind in checks:
            notes.append(f"The calibration of {kind} stays as it was: {checks[kind].objection}.")
        else:
            notes.append(f"It is not calibrated for {kind}: that takes {FEWEST} held-out patients.")
    return notes


def _write(
    weights: Path,
    spec: Spec,
    held_out: Evaluation,
    checks: dict[str, Check],
    out: Path,
    not_brain_mri: Figures | None = None,
) -> Finished:
    used = files_of(o.row for kind in FIELDS for o in _fitted_on(held_out, checks, kind))
    notes = _notes(held_out, checks)
    if used:
        notes += [_CLEARING, _FLATTERED] if checks and spec.labels.negative else [_FLATTERED]
    evaluation = replace(held_out, outcomes=[o.under(spec) for o in held_out.outcomes])
    metrics = metrics_of(evaluation, not_brain_mri)
    facts = {"calibration": notes, "cross_validation": metrics["cross_validation"]}
    spec = spec.model_copy(update={"training": spec.training | facts})
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary)
        optional = (FINGERPRINTS, CALIBRATION_FINGERPRINTS, HISTORY)
        present = [name for name in optional if (weights / name).is_file()]
        for name in (*(network.file for network in spec.networks), *present):
            shutil.copyfile(weights / name, draft / name)
        if len(fingerprints := fingerprint_rows(used, held_out.thumbnails)):
            stored = draft / CALIBRATION_FINGERPRINTS
            earlier = [np.load(stored)] if stored.exists() else []
            np.save(stored, np.unique(np.vstack([fingerprints, *earlier]), axis=0))
        write_spec(draft, spec)
        metrics["model"] = describe(draft)[1]
        card = card_files(Model(draft, threads=1), metrics, CARD)
        files: dict[str, str | bytes] = {p.name: p.read_bytes() for p in draft.iterdir()} | card
    for name in sorted(files, key=lambda name: name == SPEC):
        write_whole(out / name, files[name])
    return Finished(replace(evaluation, model=metrics["model"]), metrics, notes, checks)
