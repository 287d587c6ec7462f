"""From a dataset to a complete model folder."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from tumorsense.core.errors import DataError, ModelError
from tumorsense.core.files import write_whole
from tumorsense.core.labels import LabelSet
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
from tumorsense.models.folder import FINGERPRINTS, read_checked
from tumorsense.models.predictor import Model
from tumorsense.models.spec import Network as NetworkSpec
from tumorsense.models.spec import Spec
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.training import classes
from tumorsense.training.checkpoints import SLICES, resumable, working_folder
from tumorsense.training.examples import Example
from tumorsense.training.export import Exporter, restore_weights
from tumorsense.training.fitter import Fitter, History
from tumorsense.training.folds import Rounds, absent_sources, plan_rounds
from tumorsense.training.head import cache_features
from tumorsense.training.loading import load_examples, load_outliers
from tumorsense.training.networks.build import Network, build_network, freeze
from tumorsense.training.networks.pooling import Classes
from tumorsense.training.recipes import DINOV2, Recipe
from tumorsense.training.targets import REGIONS
from tumorsense.writers.tables import csv_line

type Say = Callable[[str], object]

_OUTCOMES, _REPORT = "outcomes.json", "cross-validation"
_HISTORY_COLUMNS = "epoch", "train_loss", "val_loss", "val_accuracy"
_VOLUME_NEEDS = (
    "A volume needs geometry and pixels of 3 mm or less. One with a finding also needs a mask, "
    "or a starting model that outlines it."
)


@dataclass(frozen=True)
class Plan:
    """One run of `train`.

    Attributes:
        recipe: The settings.
        out: The model folder to write.
        start: The model to fine-tune, if any.
        refuse: A folder of pictures that are not brain MRI.
        notes: Markdown for the card, such as credits and terms. It follows the start's own notes.
        folds: How many folds by patient, or one for each source. See `plan_rounds`.
        leave_out: Sources that each get a fold without them.
        warm_start: Whether the final fit goes on from the last fold's weights.
        noisy: The sources whose labels are often wrong, for calibration.
    """

    recipe: Recipe
    out: Path
    start: Model | None = None
    refuse: Path | None = None
    notes: str = ""
    folds: int | Literal["source"] | None = None
    leave_out: tuple[str, ...] = ()
    warm_start: bool = False
    noisy: tuple[str, ...] = ()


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
    labels = classes.choose_labels({row.label for row in rows}, start and start.spec.labels)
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
        network, exporter = _network(recipe, labels, start)
        thumbnails = read_thumbnails(rows, progress("Looking for copies", len(rows)))
        rounds = plan_rounds(rows, thumbnails, plan.folds, plan.leave_out, recipe.seed)
        inherited = stored_fingerprints(start) if start else fingerprint_rows([], {})
        held_rows = list(dict.fromkeys(row for fold in rounds.folds for row in fold.val))
        seen = familiar(held_rows, thumbnails, inherited)
        for note in rounds.notes:
            say(note)
        if seen:
            say(f"The starting model knows {len(seen):,} held-out files, so they do not calibrate.")
        fitter = _fitter(plan, labels, rounds, network, exporter, work, say, progress)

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
        new = not _keeps_calibration(start, labels)
        finished = finish_model(folder, spec, held_out, plan.out, new=new, noisy=plan.noisy)
    after = replace(finished.evaluation, outcomes=one_for_each_scan(finished.evaluation.outcomes))
    return Trained(finished, before and compare(before, after))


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


def _network(recipe: Recipe, labels: LabelSet, start: Model | None) -> tuple[Network, Exporter]:
    """Build the network, and find now whatever would stop it from being fitted or exported."""
    if recipe.head_only and not (start and start.gives("features")):
        raise ModelError(f"--head-only needs --from a model of the {DINOV2.name} recipe.")
    shape = Classes(len(labels.types), labels.negative is not None)
    torch.manual_seed(recipe.seed)
    network = build_network(replace(recipe, pretrained=False) if start else recipe, shape)
    if start:
        weights = read_checked(start.folder, start.spec, start.spec.networks[-1].file)
        restore_weights(network, weights, start.spec.labels, labels)
    freeze(network, recipe.freeze)
    # Rounding again would undo the small steps by which fine-tuning moves a backbone.
    int8 = recipe.name == DINOV2.name and (start is None or recipe.head_only)
    return network, Exporter(recipe, shape, int8)


def _fitter(
    plan: Plan,
    labels: LabelSet,
    rounds: Rounds,
    network: Network,
    exporter: Exporter,
    work: Path,
    say: Say,
    progress: Progress,
) -> Fitter:
    """Prepare every slice, and say what they cannot teach."""
    recipe, start = plan.recipe, plan.start
    taught_by = rounds.final or rounds.folds[0].train
    rows = rounds.final or [*taught_by, *rounds.folds[0].val]
    serial = start and Model(start.folder, threads=1)  # Rows are read side by side.
    outlines = bool(start and start.outlines)
    side = recipe.size * 5 // 4  # Room to zoom in without blurring.
    guide = Analyzer(serial) if serial and outlines else None
    advance = progress("Preparing slices", len(rows))
    examples = load_examples(rows, labels, side, work / SLICES, guide, advance, recipe.head_only)
    giving = {example.row.path for example in examples}
    if idle := [row for row in taught_by if row.path not in giving]:
        say(f"{len(idle):,} volumes, such as {idle[0].path}, are left out. {_VOLUME_NEEDS}")
    spec = Spec(
        name=plan.out.resolve().name,
        recipe=recipe.name,
        labels=labels,
        networks=(NetworkSpec(backbone=recipe.backbone, size=recipe.size),),
    )
    fitter = Fitter(recipe, network, exporter, spec, examples)
    for fold in rounds.folds:
        classes.require_teachable(
            _taught(fitter.slices_of(fold.train), labels), labels, bool(start)
        )
    own = fitter.slices_of(taught_by)
    fitter.spec = _described(spec, plan, _taught(own, labels))
    for limit in fitter.spec.training["limits"]:
        say(limit)
    if not recipe.classic:
        fitter.untaught = _untaught(own, start)
        if "outline" in fitter.untaught:
            say("No row has a mask, so this model will draw no outlines.")
    if serial and recipe.head_only:
        advance = progress("Computing features", len(examples))
        fitter.features = cache_features(serial, examples, advance)
    elif plan.refuse:
        fitter.outliers = load_outliers(plan.refuse, side)
    return fitter


def _taught(examples: Sequence[Example], labels: LabelSet) -> set[str | None]:
    known = (example for example in examples if example.present is not None)
    return {example.row.label if example.present else labels.negative for example in known}


def _untaught(examples: Sequence[Example], start: Model | None) -> tuple[str, ...]:
    """Return the outputs that neither these slices nor the starting model can vouch for."""
    regions = {region for example in examples for region in example.regions}
    taught = {
        "outline": bool(regions),
        "regions": regions == {*REGIONS},
        "sequence": len({example.row.sequence for example in examples} - {""}) > 1,
    }
    inherited = {name for name in taught if start and start.gives(name)}
    if start and start.spec.sequences != Spec.model_fields["sequences"].default:
        inherited.discard("sequence")
    return tuple(name for name, known in taught.items() if not known and name not in inherited)


def _keeps_calibration(start: Model | None, labels: LabelSet) -> bool:
    return bool(
        start and start.spec.labels == labels and classes.knows_types(start.spec.calibration)
    )


def _described(spec: Spec, plan: Plan, taught: Set[str | None]) -> Spec:
    """Add what the card says, and the calibration that stands until a better one is fitted."""
    start = plan.start
    earlier = start.spec.training if start else {}
    notes = dict.fromkeys([earlier.get("notes", ""), plan.notes])
    update: Figures = {
        "training": {
            "stages": earlier.get("stages", []),
            "notes": "\n\n".join(filter(None, notes)),
            "limits": classes.limits(taught, spec.labels, bool(start)),
        }
    }
    for field in ("calibration", "study_calibration"):
        if start and _keeps_calibration(start, spec.labels):
            update[field] = getattr(start.spec, field)
        else:
            update[field] = classes.with_types(getattr(spec, field), taught, spec.labels)
    if start:
        update["gate_threshold"] = start.spec.gate_threshold
    return spec.model_copy(update=update)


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
