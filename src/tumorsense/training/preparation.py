"""Everything before the first fit: the network, the slices and the draft description."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from pathlib import Path

import torch

from tumorsense.core.errors import ModelError
from tumorsense.core.labels import SEQUENCES, LabelSet
from tumorsense.core.progress import Progress
from tumorsense.evaluation.statistics import Figures
from tumorsense.models.folder import read_checked
from tumorsense.models.predictor import Model
from tumorsense.models.spec import Network as NetworkSpec
from tumorsense.models.spec import Spec
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.training import classes
from tumorsense.training.checkpoints import SLICES
from tumorsense.training.examples import Example
from tumorsense.training.export import Exporter, restore_weights
from tumorsense.training.fitter import Fitter
from tumorsense.training.folds import Rounds
from tumorsense.training.head import cache_features
from tumorsense.training.loading import load_examples, load_outliers
from tumorsense.training.networks.build import Network, build_network, freeze
from tumorsense.training.networks.pooling import Classes
from tumorsense.training.plan import Plan
from tumorsense.training.recipes import DINOV2, Recipe
from tumorsense.training.targets import REGIONS

type Say = Callable[[str], object]

_VOLUME_NEEDS = (
    "A volume needs geometry and pixels of 3 mm or less. One with a finding also needs a mask, "
    "or a starting model that outlines it."
)


def starting_network(
    recipe: Recipe, labels: LabelSet, start: Model | None
) -> tuple[Network, Exporter]:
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


def prepare_fitter(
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


def keeps_calibration(start: Model | None, labels: LabelSet) -> bool:
    """Whether the starting model's calibration still means something for these labels."""
    return bool(
        start and start.spec.labels == labels and classes.knows_types(start.spec.calibration)
    )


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
    if start and start.spec.sequences != SEQUENCES:
        inherited.discard("sequence")
    return tuple(name for name, known in taught.items() if not known and name not in inherited)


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
        if start and keeps_calibration(start, spec.labels):
            update[field] = getattr(start.spec, field)
        else:
            update[field] = classes.with_types(getattr(spec, field), taught, spec.labels)
    if start:
        update["gate_threshold"] = start.spec.gate_threshold
    return spec.model_copy(update=update)
