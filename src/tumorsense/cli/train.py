"""`tumorsense train`: a labelled dataset in, a model folder out."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tumorsense.cli.measuring import (
    ColumnOption,
    DataArgument,
    LabelsOption,
    MapOption,
    load_rows,
    print_tables,
    require_writable,
    stages,
)
from tumorsense.cli.shared import needs_extra, note, printable
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER
from tumorsense.training.recipes import DINOV2, EVIDENCE, RECIPES, SMALL_SET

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
    head_only: Annotated[
        bool | None,
        typer.Option(
            "--head-only/--full",
            help=f"Tune only the last layers, which is quick. The default with --from for up to "
            f"{SMALL_SET:,} files, unless an option of full fitting is given.",
            show_default=False,
        ),
    ] = None,
    folds: Annotated[
        str | None,
        typer.Option(
            metavar="N|source",
            help="Cross-validate by patient, or leave each source out. Then fit on every row.",
        ),
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Add a fold without this source. Repeatable."),
    ] = None,
    warm_start: Annotated[
        bool, typer.Option("--warm-start", help="Go on from the last fold in the final fit.")
    ] = False,
    recipe: Annotated[
        RecipeName | None, typer.Option(help="What to train. evidence by default.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(metavar="NAME", help="A timm model.")] = None,
    size: Annotated[
        int | None,
        typer.Option(metavar="PX", min=32, max=1024, help="A multiple of 32, or 14 for dinov2."),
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
    other_types: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Its untyped tumours are of none of the types."),
    ] = None,
    noisy: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Its labels are often wrong. For calibration."),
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
        bool, typer.Option(help="Download the backbone's published weights to start from.")
    ] = True,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1)] = 0,
    columns: ColumnOption = None,
    renames: MapOption = None,
    labels: LabelsOption = None,
) -> None:
    """Train or fine-tune a model, on any classes. Repeat the command to resume after a kill."""
    from tumorsense.evaluation import findings
    from tumorsense.models.predictor import Model

    if start and (recipe or backbone):
        raise TumorSenseError("--from keeps its model's recipe and backbone. Leave those out.")
    if warm_start and not (folds or leave_out):
        raise TumorSenseError("--warm-start needs --folds or --leave-out.")
    count = _fold_count(folds)
    require_writable(out)
    rows = load_rows(data, columns, renames, labels)
    sources = {row.source for row in rows if row.split != "test"}
    named = {
        "emphasis": emphasis,
        "leave-out": leave_out,
        "other-types": other_types,
        "noisy": noisy,
    }
    for option, names in named.items():
        if unknown := set(names or ()) - sources:
            raise TumorSenseError(f"--{option}: no row outside test has source {min(unknown)}.")
    model = Model(start) if start else None
    chosen = RECIPES[recipe or EVIDENCE.name]
    if model:
        spec = model.spec
        if spec.recipe not in RECIPES:
            raise TumorSenseError(f"{start} is of the recipe {spec.recipe}, which is not known.")
        chosen = replace(RECIPES[spec.recipe], backbone=spec.backbone, size=spec.size)
        chosen = chosen.for_fine_tuning()
    if size and size % 32 and chosen.name != DINOV2.name:
        raise TumorSenseError("--size must be a multiple of 32.")
    if chosen.classic and (emphasis or refuse or other_types):
        raise TumorSenseError(
            f"The {chosen.name} recipe takes none of --emphasis, --other-types and --refuse."
        )
    fitting = size, epochs, minutes, learning_rate, batch_size, freeze, refuse, other_types
    if head_only and any(fitting):
        raise TumorSenseError(
            "--head-only takes none of --size, --epochs, --minutes, --learning-rate, "
            "--batch-size, --tune-from, --refuse and --other-types."
        )
    if head_only is None:
        small = sum(row.split != "test" for row in rows) <= SMALL_SET
        head_only = bool(model and model.gives("features") and small and not any(fitting))
    given: dict[str, Any] = {
        "backbone": backbone,
        "size": size,
        "epochs": epochs,
        "minutes": minutes,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "freeze": freeze,
        "emphasis": {source: 2.0 ** (emphasis or []).count(source) for source in emphasis or ()},
        "other_types": tuple(other_types or ()),
        "head_only": head_only,
        "pretrained": pretrained,
        "seed": seed,
    }
    chosen = replace(chosen, **{name: value for name, value in given.items() if value is not None})
    text = notes.read_text(encoding="utf-8-sig", errors="replace") if notes else ""
    with needs_extra("train"):
        from tumorsense.training import train as training
        from tumorsense.training.plan import Plan
    if head_only:
        note("Tuning the head only, so outlines stay as they are. --full tunes the whole network.")
    plan = Plan(
        chosen,
        out,
        model,
        refuse,
        text,
        count,
        (*(leave_out or ()),),
        warm_start,
        (*(noisy or ()),),
    )
    with stages() as progress:
        finished, comparison = training.train(rows, plan, note, progress)
    report = training.write_fold_report(finished, out, data) if folds or leave_out else None
    typer.echo()
    print_tables(findings.all_tables(finished.metrics, detailed=False))
    lines = [*findings.remarks(finished.metrics), *finished.notes]
    if comparison:
        print_tables(comparison.tables)
        lines.append(comparison.sentence)
    elif model:
        lines.append("The starting model cannot give these labels, so the two are not compared.")
    typer.echo("\n".join(map(printable, [*lines, DISCLAIMER])))
    note(f"Wrote {out}" + (f", with the out-of-fold predictions in {report}" if report else ""))


def _fold_count(given: str | None) -> int | Literal["source"] | None:
    if given is None:
        return None
    if given.lower() in ("source", "site"):
        return "source"
    if not given.isdecimal() or int(given) < 2:
        raise typer.BadParameter("give a number from 2, or source.", param_hint="--folds")
    return int(given)
