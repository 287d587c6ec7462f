"""From a dataset to a complete model folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tumorsense.core.errors import DataError
from tumorsense.core.files import write_whole
from tumorsense.core.progress import Progress, silent
from tumorsense.datasets.duplicates.fingerprints import fingerprint_rows
from tumorsense.datasets.duplicates.thumbnails import read_thumbnails
from tumorsense.datasets.rows import Row
from tumorsense.datasets.splits import Fold
from tumorsense.datasets.studies import as_studies
from tumorsense.evaluation import scoring
from tumorsense.evaluation.card import HISTORY
from tumorsense.evaluation.comparison import Comparison, compare
from tumorsense.evaluation.evaluate import familiar, stored_fingerprints
from tumorsense.evaluation.folds import one_for_each_scan
from tumorsense.evaluation.outcomes import (
    OUT_OF_FOLD,
    Evaluation,
    Outcome,
    load_outcomes,
    save_outcomes,
    truth_of,
)
from tumorsense.evaluation.refit import Finished, finish_model
from tumorsense.evaluation.report import write_evaluation
from tumorsense.evaluation.statistics import Figures
from tumorsense.models.folder import FINGERPRINTS
from tumorsense.models.predictor import Model
from tumorsense.training import classes
from tumorsense.training.checkpoints import resumable, working_folder
from tumorsense.training.fitter import Fitter, History
from tumorsense.training.folds import absent_sources, plan_rounds
from tumorsense.training.plan import Plan
from tumorsense.training.preparation import Say, keeps_calibration, prepare_fitter, starting_network
from tumorsense.writers.tables import csv_line

_OUTCOMES, _REPORT = "outcomes.json", "cross-validation"
_HISTORY_COLUMNS = "epoch", "train_loss", "val_loss", "val_accuracy"


class Trained(NamedTuple):
    """The model's held-out results, and their comparison with the starting model's, if any."""

    finished: Finished
    comparison: Comparison | None


def train(
    rows: Sequence[Row], plan: Plan, say: Say = lambda line: None, progress: Progress = silent
) -> Trained:
    """Fit, export, calibrate and describe a model. `test` rows are never read."""
    recipe, start = plan.recipe, plan.start
    rows = [row for row in rows if row.split != "test"]
    labels = classes.choose_labels(
        {row.label for row in rows}, start.spec.labels if start else None
    )
    rows = [replace(row, label=labels.find(row.label) or row.label) for row in rows]
    if recipe.classic and (untyped := sum(row.label not in labels.keys for row in rows)):
        say(f"This recipe needs each tumour's type, so {untyped:,} files without one are left out.")
        rows = [row for row in rows if row.label in labels.keys]
        classes.require_teachable({row.label for row in rows}, labels, fine_tuning=True)
    inputs = [path for row in rows for path in (row.path, row.mask) if path]
    with working_folder(
        plan.out, _settings(plan, rows), [*inputs, *filter(None, [plan.refuse])]
    ) as work:
        if resumable(work):
            say("Resuming from the last checkpoint.")
        network, exporter = starting_network(recipe, labels, start)
        thumbnails = read_thumbnails(rows, progress("Looking for copies", len(rows)))
        rounds = plan_rounds(rows, thumbnails, plan.folds, plan.leave_out, recipe.seed)
        inherited = stored_fingerprints(start) if start else fingerprint_rows([], {})
        held_rows = list(dict.fromkeys(row for fold in rounds.folds for row in fold.val))
        seen = familiar(held_rows, thumbnails, inherited)
        for note in rounds.notes:
            say(note)
        if seen:
            say(f"The starting model knows {len(seen):,} held-out files, so they do not calibrate.")
        fitter = prepare_fitter(plan, labels, rounds, network, exporter, work, say, progress)

        outcomes: list[Outcome] = []
        stages = []
        for number, fold in enumerate(rounds.folds, 1):
            if rounds.final:
                say(f"Fold {number} of {len(rounds.folds)}: {fold.name}")
            folder = work / f"fold{number}"
            history = fitter.fit_into(folder, fold.train, fold.val)
            outcomes += _held_out(folder, fold, progress)
        if plan.warm_start or not rounds.final:
            stages.append(_stage(fitter, fold.train, history))
        if rounds.final:
            say("The final fit, on every row.")
            if plan.warm_start:
                fitter.continue_from(folder)
            folder = work / "final"
            history = _after(
                history if plan.warm_start else [], fitter.fit_into(folder, rounds.final)
            )
            stages.append(_stage(fitter, rounds.final, history, stages))

        used = {example.row.path for example in fitter.slices_of(rounds.final or fold.train)}
        fingerprints = fingerprint_rows([row for row in rows if row.path in used], thumbnails)
        np.save(folder / FINGERPRINTS, np.unique(np.vstack([fingerprints, inherited]), axis=0))
        lines = [_HISTORY_COLUMNS, *([e.get(c, "") for c in _HISTORY_COLUMNS] for e in history)]
        write_whole(folder / HISTORY, "".join(map(csv_line, lines)))
        left_out = {
            o.row: seen[file]
            for o in outcomes
            for file in scoring.files_of([o.row])
            if file in seen
        }
        split = OUT_OF_FOLD if rounds.final else "val"
        held_out = Evaluation(outcomes, split, left_out=left_out, thumbnails=thumbnails)
        earlier = fitter.spec.training
        spec = fitter.spec.model_copy(
            update={"training": earlier | {"stages": [*earlier["stages"], *stages]}}
        )
        before = _starting_answers(start, held_out, progress) if start else None
        new = not keeps_calibration(start, labels)
        finished = finish_model(folder, spec, held_out, plan.out, new=new, noisy=plan.noisy)
    after = replace(finished.evaluation, outcomes=one_for_each_scan(finished.evaluation.outcomes))
    return Trained(finished, compare(before, after) if before else None)


def write_fold_report(finished: Finished, out: Path, data: Path) -> Path:
    """Write the out-of-fold predictions and their report into the model's folder. Say where."""
    # They hold the user's paths and pictures, so neither Git nor the Hub may take them along.
    write_whole(out / ".gitignore", f"/{_REPORT}/\n")
    write_evaluation(finished.evaluation, finished.metrics, Model(out), out / _REPORT, data)
    return out / _REPORT


def _settings(plan: Plan, rows: Sequence[Row]) -> object:
    described = [replace(row, path=Path(row.path.name), mask=None, extra=()) for row in rows]
    start = plan.start and plan.start.identity
    return asdict(plan.recipe), start, plan.folds, plan.leave_out, plan.warm_start, described


def _held_out(folder: Path, fold: Fold, progress: Progress) -> list[Outcome]:
    """Return a fold's answers for the rows that it never saw, as `predict` would give them."""
    if (folder / _OUTCOMES).exists():
        return load_outcomes(folder / _OUTCOMES)
    with scoring.workers(folder) as pool:
        scored = scoring.score_rows(pool, as_studies(fold.val), progress, fold=fold.name)
    if scored.unreadable:
        raise DataError(next(iter(scored.unreadable.values())))
    absent = absent_sources(fold.train, fold.val) & {fold.name}
    outcomes = [replace(o, source_left_out=o.row.source in absent) for o in scored.outcomes]
    save_outcomes(folder / _OUTCOMES, outcomes)
    return outcomes


def _starting_answers(start: Model, held_out: Evaluation, progress: Progress) -> Evaluation | None:
    """Score the starting model on the same scans, if it can give each of their labels."""
    rows = list(dict.fromkeys(outcome.row for outcome in held_out.outcomes))
    if not all(truth_of(row.label, start.spec.labels) for row in rows):
        return None
    with scoring.workers(start.folder) as pool:
        scored = scoring.score_rows(pool, rows, progress)
    return replace(scored, split=held_out.split, left_out=held_out.left_out)


def _after(earlier: History, later: History) -> History:
    done = earlier[-1]["epoch"] if earlier else 0
    return [*earlier, *(each | {"epoch": round(each["epoch"] + done, 2)} for each in later)]


def _stage(
    fitter: Fitter, rows: Sequence[Row], history: History, earlier: Sequence[Figures] = ()
) -> Figures:
    """Describe one fit for the card."""
    examples = fitter.slices_of(rows)
    sources = defaultdict(list)
    for row in {example.row.path: example.row for example in examples}.values():
        sources[row.source or "unnamed"].append(row.patient)
    return {
        **asdict(fitter.recipe),
        **({"freeze": "the head", "learning_rate": "none"} if fitter.recipe.head_only else {}),
        "epochs": round(history[-1]["epoch"] - sum(stage["epochs"] for stage in earlier), 2),
        "slices": len(examples),
        "sources": {
            name: {"files": len(patients), "patients": len(set(patients) - {""})}
            for name, patients in sorted(sources.items())
        },
    }
