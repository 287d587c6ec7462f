"""`tumorsense train`: a labelled dataset in, a model folder out."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tumorsense.cli.measuring import DataArgument, print_tables, require_writable, stages
from tumorsense.cli.shared import needs_extra, note
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER
from tumorsense.training.recipes import EVIDENCE, FINE_TUNING, RECIPES

RecipeName = StrEnum("RecipeName", list(RECIPES))  # type: ignore[misc]


def train(
    data: DataArgument,
    out: Annotated[
        Path, typer.Option(metavar="MODEL", file_okay=False, help="A new folder for the model.")
    ],
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune a folder, hf://… or `bundled`."),
    ] = None,
    recipe: Annotated[
        RecipeName | None, typer.Option(help="What to train. evidence by default.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(metavar="NAME", help="A timm model.")] = None,
    size: Annotated[
        int | None, typer.Option(metavar="PX", min=32, max=1024, help="A multiple of 32.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", min=1, help="At most.")] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="M", min=0.001, help="A time budget for the fitting.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", min=1e-9, max=1, help="The peak rate.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="16 by default.")
    ] = None,
    freeze: Annotated[
        str | None,
        typer.Option("--tune-from", metavar="LAYER", help="Freeze the backbone before this layer."),
    ] = None,
    emphasis: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Draw from this source twice as often. Repeatable."),
    ] = None,
    refuse: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, help="Pictures to refuse as not brain MRI."),
    ] = None,
    notes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Markdown for the card."),
    ] = None,
    pretrained: Annotated[
        bool, typer.Option(help="Download the backbone's ImageNet weights to start from.")
    ] = True,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1)] = 0,
) -> None:
    """Train or fine-tune a model. Repeat the command to resume after a kill."""
    from tumorsense.datasets.load import load_dataset
    from tumorsense.evaluation.findings import all_tables
    from tumorsense.evaluation.refit import how_fitted
    from tumorsense.models.predictor import Model

    if size and size % 32:
        raise TumorSenseError("--size must be a multiple of 32.")
    if start and (recipe or backbone):
        raise TumorSenseError("--from keeps its model's recipe and backbone. Leave those out.")
    require_writable(out)
    rows = load_dataset(data)
    if unknown := set(emphasis or ()) - {row.source for row in rows}:
        raise TumorSenseError(f"--emphasis: no row has the source {min(unknown)}.")
    model = Model(start) if start else None
    chosen = RECIPES[recipe or EVIDENCE.name]
    if model:
        spec = model.spec
        chosen = replace(
            RECIPES[spec.recipe], backbone=spec.backbone, size=spec.size, **FINE_TUNING
        )
    if chosen.name != EVIDENCE.name and (emphasis or refuse):
        raise TumorSenseError(f"The {chosen.name} recipe takes neither --emphasis nor --refuse.")
    given: dict[str, Any] = {
        "backbone": backbone,
        "size": size,
        "epochs": epochs,
        "minutes": minutes,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "freeze": freeze,
        "emphasis": {source: 2.0 ** (emphasis or []).count(source) for source in emphasis or ()},
        "pretrained": pretrained,
        "seed": seed,
    }
    chosen = replace(chosen, **{name: value for name, value in given.items() if value is not None})
    text = notes.read_text(encoding="utf-8-sig", errors="replace") if notes else ""
    with needs_extra("train"):
        from tumorsense.training import train as training
    with stages() as progress:
        plan = training.Plan(chosen, out, model, refuse, text)
        metrics = training.train(rows, plan, note, progress)
    typer.echo()
    print_tables(all_tables(metrics, detailed=False))
    typer.echo("\n".join([*how_fitted(metrics), DISCLAIMER]))
    note(f"Wrote {out}")
