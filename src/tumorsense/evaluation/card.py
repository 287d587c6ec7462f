"""The model card, generated from the model's description and an evaluation of it."""

import re

from tumorsense.core import wording
from tumorsense.core.labels import SEQUENCE_NAMES
from tumorsense.evaluation.findings import METHOD, remarks, score_tables
from tumorsense.evaluation.outcomes import OUT_OF_FOLD
from tumorsense.evaluation.plots import training_curves
from tumorsense.evaluation.statistics import Figures
from tumorsense.evaluation.tables import MISSING, Table, fold_tables
from tumorsense.models.predictor import Model
from tumorsense.models.spec import Spec

HISTORY = "history.csv"
CURVES = "history.svg"

_STAGE_COLUMNS = {
    "size": "Size",
    "slices": "Slices",
    "epochs": "Epochs",
    "learning_rate": "Learning rate",
    "freeze": "Tuned from",
}
_FOLDS = (
    "These figures are not of the weights in this folder, but of models that were trained in the "
    "same way without the scans that they answered. Their answers also set the thresholds."
)
_MARKUP = re.compile(r"[\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_])")


def card_files(model: Model, metrics: Figures, name: str) -> dict[str, str]:
    """Return the card under a name, and the training curves that it shows if there is a history."""
    history = model.folder / HISTORY
    curves = {CURVES: training_curves(history)} if history.is_file() else {}
    return {name: _card(model, metrics, bool(curves)), **curves}


def threshold_table(spec: Spec) -> Table:
    """Show how probable an answer must be to be `ok`."""
    rows = []
    for key in [*spec.sequences, None]:
        slices, studies = spec.calibration.at(key), spec.study_calibration.at(key)
        bars = [slices.tumor_confidence, studies.tumor_confidence]
        if spec.labels.negative:
            alone = None if key in spec.never_cleared_on else studies.clear_confidence
            bars += [slices.clear_confidence, alone]
        name = SEQUENCE_NAMES[key] if key else "in doubt" if spec.sequences else "any"
        rows.append([name, *map(_bar, bars)])
    header = ["Sequence", "Type, slice", "Type, study", "Cleared, slice", "Cleared, study"]
    return Table("The probability that status ok needs", header[: len(rows[0])], rows)


def _bar(probability: float | None) -> str:
    if probability is None:
        return "never"
    return "over 0.9999" if probability > 0.9999 else f"{probability:.4g}"


def _card(model: Model, metrics: Figures, curves: bool) -> str:
    """Return Markdown. The trainer's notes are Markdown already; all other text is escaped."""
    spec, training = model.spec, model.spec.training
    gives = "a class, its Grad-CAM and an outline" if model.outlines else "a class and its Grad-CAM"
    limits = [wording.type_limit(spec.labels), *[wording.OUTLINE_MEANING] * model.outlines]
    if not model.gives("gate"):
        limits.append("This recipe does not learn to refuse grey pictures that are not brain MRI.")
    limits += training.get("limits", [])
    folds = training.get("cross_validation")
    split = metrics["split"]
    parts = [
        f"# Model card: {_text(spec.name)}",
        wording.DISCLAIMER,
        f"{_text(model.identity)} reads a brain MRI slice and gives {gives}. The class is "
        f"{_text(spec.labels.either(spec.labels.keys))}. It is the `{spec.recipe}` recipe on "
        f"{_text(spec.backbone)}, at {spec.size} px.",
        *(["## Cross-validation", _FOLDS] if folds else []),
        *map(_markdown, fold_tables(folds, metrics["names"]) if folds else []),
        "## Limits",
        "\n".join(f"- {_text(limit)}" for limit in limits),
        training.get("notes", "").strip(),
        "## Training",
        *map(_markdown, _training_tables(training)),
        f"![Loss and accuracy by epoch]({CURVES})" if curves else "",
        _markdown(threshold_table(spec)),
        " ".join(training.get("calibration", [])),
        f"## Results {split}" if split == OUT_OF_FOLD else f"## Results on split `{split}`",
        _text(" ".join([*remarks(metrics), METHOD])),
        *map(_markdown, score_tables(metrics)),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _training_tables(training: Figures) -> list[Table]:
    stages = training.get("stages", [])
    runs = [
        [str(number), *(str(stage.get(key, MISSING) or "all") for key in _STAGE_COLUMNS)]
        for number, stage in enumerate(stages, 1)
    ]
    data = [
        [str(number), source, f"{counts['files']:,}", f"{counts['patients']:,}"]
        for number, stage in enumerate(stages, 1)
        if number == 1 or stage["sources"] != stages[number - 2]["sources"]
        for source, counts in stage["sources"].items()
    ]
    tables = [
        Table("Stages", ["Stage", *_STAGE_COLUMNS.values()], runs),
        Table("Data", ["From stage", "Source", "Files", "Patients"], data),
    ]
    return [table for table in tables if table.rows]


def _markdown(table: Table) -> str:
    lines = [map(_text, table.header), ["---"] * len(table.header)]
    lines += [map(_text, row) for row in table.rows]
    return f"### {table.title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    plain = " ".join(text.encode(errors="backslashreplace").decode().split())
    return _MARKUP.sub(r"\\\g<0>", plain)
