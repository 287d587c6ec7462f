"""The model card, generated from the model's description and an evaluation of it."""

import re

from tumorsense.core import wording
from tumorsense.evaluation.findings import METHOD, all_tables, remarks
from tumorsense.evaluation.tables import Figures, Table
from tumorsense.models.predictor import Model

_STAGE_COLUMNS = {
    "size": "Size",
    "slices": "Slices",
    "epochs": "Epochs",
    "learning_rate": "Learning rate",
    "freeze": "Tuned from",
}
_MARKUP = re.compile(r"[\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_])")


def model_card(model: Model, metrics: Figures) -> str:
    """Return Markdown. The trainer's notes are Markdown already; all other text is escaped."""
    spec, training = model.spec, model.spec.training
    gives = "a class, its Grad-CAM and an outline" if model.outlines else "a class and its Grad-CAM"
    limits = (
        [wording.TYPE_LIMIT, wording.OUTLINE_MEANING] if model.outlines else [wording.TYPE_LIMIT]
    )
    if spec.recipe != "evidence":
        limits.append("This recipe does not learn to refuse grey pictures that are not brain MRI.")
    limits += training.get("limits", [])
    parts = [
        f"# Model card: {_text(spec.name)}",
        wording.DISCLAIMER,
        f"{_text(model.identity)} reads a brain MRI slice and gives {gives}. It is the "
        f"`{spec.recipe}` recipe on {_text(spec.backbone)}, at {spec.size} px.",
        "## Limits",
        "\n".join(f"- {_text(limit)}" for limit in limits),
        training.get("notes", "").strip(),
        "## Training",
        *map(_markdown, _training_tables(training)),
        f"## Results on split `{metrics['split']}`",
        " ".join([*remarks(metrics), METHOD]),
        *map(_markdown, all_tables(metrics)),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _training_tables(training: Figures) -> list[Table]:
    stages = training.get("stages", [])
    runs = [
        [str(number), *(str(s[key] or "all") for key in _STAGE_COLUMNS)]
        for number, s in enumerate(stages, 1)
    ]
    data = [
        [str(number), source, f"{counts['files']:,}", f"{counts['patients']:,}"]
        for number, stage in enumerate(stages, 1)
        if number == 1 or stage["sources"] != stages[number - 2]["sources"]
        for source, counts in stage["sources"].items()
    ]
    return [
        Table("Stages", ["Stage", *_STAGE_COLUMNS.values()], runs),
        Table("Data", ["From stage", "Source", "Files", "Patients"], data),
    ]


def _markdown(table: Table) -> str:
    lines = [map(_text, table.header), ["---"] * len(table.header)]
    lines += [map(_text, row) for row in table.rows]
    return f"### {table.title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    plain = " ".join(text.encode(errors="backslashreplace").decode().split())
    return _MARKUP.sub(r"\\\g<0>", plain)
