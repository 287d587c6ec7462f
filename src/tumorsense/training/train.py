"""From a dataset to a complete model folder."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from tumorsense.core.errors import DataError
from tumorsense.core.labels import UNTYPED
from tumorsense.core.progress import Progress, silent
from tumorsense.datasets.duplicates.fingerprints import fingerprint_rows
from tumorsense.datasets.duplicates.thumbnails import sketch_rows
from tumorsense.datasets.rows import Row
from tumorsense.datasets.splits import training_split
from tumorsense.evaluation.evaluate import Evaluation, familiar, stored_fingerprints
from tumorsense.evaluation.outcomes import run_rows
from tumorsense.evaluation.refit import settle
from tumorsense.evaluation.tables import Figures
from tumorsense.models.folder import FINGERPRINTS, WEIGHTS, read_checked, write_spec
from tumorsense.models.predictor import Model
from tumorsense.models.spec import Spec
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.training.checkpoints import CHECKPOINTS, begin, check_folder
from tumorsense.training.examples import Example, load_examples, load_outliers, outlined_by
from tumorsense.training.export import export_network, restore_weights, try_export
from tumorsense.training.fit import fit, frozen_by
from tumorsense.training.label_coverage import limits, require_teachable, starting_calibration
from tumorsense.training.networks import Network, build_network
from tumorsense.training.recipes import EVIDENCE, RECIPES, Recipe
from tumorsense.training.sampling import PlainSlices, TrainingSlices

_VOLUME_NEEDS = (
    "A volume needs geometry and pixels of 3 mm or less. One with a tumour also needs a mask, "
    "or a starting model that finds the tumour."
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
    """

    recipe: Recipe
    out: Path
    start: Model | None = None
    refuse: Path | None = None
    notes: str = ""


def train(
    rows: Sequence[Row],
    plan: Plan,
    say: Callable[[str], object] = lambda line: None,
    progress: Progress = silent,
) -> Figures:
    """Fit, export, calibrate and describe a model. Return its metrics on the validation rows."""
    recipe, start = plan.recipe, plan.start
    evidence = recipe.name == EVIDENCE.name
    rows = [row for row in rows if row.split != "test"]
    settings = {
        **asdict(recipe),
        "start": start and start.identity,
        "refuse": plan.refuse and plan.refuse.resolve().name,
        "rows": [[r.path.name, r.label, r.split, r.patient, bool(r.mask)] for r in rows],
    }
    if check_folder(plan.out, settings):
        say("Resuming from the last checkpoint.")
    if not evidence and (untyped := sum(row.label == UNTYPED for row in rows)):
        say(f"This recipe needs each tumour's type, so {untyped:,} files without one are left out.")
        rows = [row for row in rows if row.label != UNTYPED]
        require_teachable({row.label for row in rows}, fine_tuning=True)
    network = _network(recipe, start)
    inherited = stored_fingerprints(start) if start else fingerprint_rows([], {})
    side = recipe.size * 5 // 4  # Room to zoom in without blurring.
    outliers = load_outliers(plan.refuse, side) if plan.refuse else []

    sketches = sketch_rows(rows, progress("Looking for copies", len(rows)))
    split = training_split(rows, sketches, recipe.seed)
    for note in split.notes:
        say(note)
    if seen := familiar(split.val, sketches, inherited):
        say(f"The starting model knows {len(seen):,} validation files, so they do not calibrate.")

    guide = start if start and start.outlines else None
    examples, checks = (
        load_examples(part, side, progress(stage, len(part)), guide)
        for part, stage in ((split.train, "Preparing slices"), (split.val, "Preparing validation"))
    )
    used = _used(split.train, examples, say)
    labels = {example.label for example in examples}
    require_teachable(labels, bool(start))
    if not checks:
        raise DataError(f"No validation file gives a slice. {_VOLUME_NEEDS}")
    for limit in limits(labels, bool(start)):
        say(limit)
    if guide:
        examples = [outlined_by(guide, example) for example in examples]
    outlines = bool(guide) or (evidence and any(e.mask is not None for e in examples))
    if evidence and not outlines:
        say("No row has a mask, so this model will draw no outlines.")

    begin(plan.out, settings)
    draft = plan.out / CHECKPOINTS
    slices = TrainingSlices(examples, outliers, recipe)
    epochs = fit(network, recipe, slices, PlainSlices(checks, recipe.size), draft)
    export_network(network, recipe.size, draft / WEIGHTS, outlines)
    fingerprints = np.vstack([fingerprint_rows(used, sketches), inherited])
    np.save(draft / FINGERPRINTS, np.unique(fingerprints, axis=0))
    stage = {
        **asdict(recipe),
        "epochs": round(epochs, 2),
        "slices": len(examples),
        "sources": _sources(used),
    }
    spec = _spec(plan, stage, labels)
    write_spec(draft, spec)
    run = run_rows(Analyzer(draft, threads=1), split.val, progress("Calibrating", len(split.val)))
    before = Evaluation("val", run.outcomes, seen, run.unreadable)
    metrics = settle(draft, spec, before, plan.out, progress)
    shutil.rmtree(draft)
    return metrics


def _network(recipe: Recipe, start: Model | None) -> Network:
    """Build the network, and find now whatever would stop it from being fitted or exported."""
    torch.manual_seed(recipe.seed)
    network = build_network(replace(recipe, pretrained=False) if start else recipe)
    if start:
        restore_weights(network, read_checked(start.folder, start.spec, WEIGHTS))
    frozen_by(network, recipe.freeze)
    if recipe.backbone != RECIPES[recipe.name].backbone:
        try_export(network, recipe.backbone, recipe.size)
    return network


def _used(
    rows: Sequence[Row], examples: Iterable[Example], say: Callable[[str], object]
) -> list[Row]:
    giving = {example.row for example in examples}
    if idle := [row for row in rows if row not in giving]:
        say(f"{len(idle):,} volumes, such as {idle[0].path}, are left out. {_VOLUME_NEEDS}")
    return [row for row in rows if row in giving]


def _spec(plan: Plan, stage: Figures, labels: Set[str]) -> Spec:
    recipe, start = plan.recipe, plan.start.spec if plan.start else None
    earlier = start.training if start else {}
    notes = dict.fromkeys([earlier.get("notes", ""), plan.notes])
    # Too few validation rows leave the calibrations as they are here.
    return Spec(
        name=plan.out.resolve().name,
        recipe="evidence" if recipe.name == EVIDENCE.name else "resnet50",
        backbone=recipe.backbone,
        size=recipe.size,
        calibration=starting_calibration(start.calibration if start else None, labels),
        study_calibration=starting_calibration(start.study_calibration if start else None, labels),
        training={
            "stages": [*earlier.get("stages", []), stage],
            "notes": "\n\n".join(filter(None, notes)),
            "limits": limits(labels, bool(start)),
        },
    )


def _sources(rows: Sequence[Row]) -> Figures:
    sources = defaultdict(list)
    for row in rows:
        sources[row.source or "unnamed"].append(row.patient)
    return {
        name: {"files": len(patients), "patients": len(set(patients) - {""})}
        for name, patients in sorted(sources.items())
    }
