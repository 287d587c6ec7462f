"""`tumorsense evaluate`: a labelled dataset in, a report on one model or two out."""

from pathlib import Path
from typing import Annotated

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
from tumorsense.cli.shared import note, printable
from tumorsense.core.wording import DISCLAIMER


def evaluate(
    data: DataArgument,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write the report.")
    ],
    split: Annotated[
        str | None,
        typer.Option(
            metavar="S", help="train, val, test or all. test by default, if there is one."
        ),
    ] = None,
    given: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A model folder, hf://OWNER/NAME[@REVISION], or bundled, the default. "
            "Give it twice to compare two models.",
        ),
    ] = None,
    refuse: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            help="Also count refusals among these pictures, which are not brain MRI.",
        ),
    ] = None,
    columns: ColumnOption = None,
    renames: MapOption = None,
    labels: LabelsOption = None,
) -> None:
    """Score a model on labelled scans, or compare two, leaving out leaks and training pictures."""
    given = given or ["bundled"]
    if len(given) > 2:
        raise typer.BadParameter("give one to score, or two to compare.", param_hint="--model")
    require_writable(out)

    from tumorsense.evaluation import evaluate as evaluating
    from tumorsense.evaluation import findings, report, scoring
    from tumorsense.evaluation.comparison import compare
    from tumorsense.models.predictor import Model
    from tumorsense.writers.overwrite import REPORT

    report.check_folder(out, data, comparison=len(given) > 1)
    rows = load_rows(data, columns, renames, labels)
    split = evaluating.choose_split(rows, split)
    models = [Model(each) for each in given]
    evaluating.require_known_label([r for r in rows if split in (r.split, evaluating.ALL)], models)
    evaluations, metrics = [], []
    for model in models:
        refused = scoring.count_refusals(model.folder, refuse) if refuse else None
        with stages() as progress:
            evaluations.append(evaluating.evaluate(model, rows, split, progress))
        metrics.append(evaluating.metrics_of(evaluations[-1], refused))
    if len(models) == 1:
        report.write_evaluation(evaluations[0], metrics[0], models[0], out, data)
        print_tables(findings.all_tables(metrics[0], detailed=False))
        lines = findings.remarks(metrics[0])
    else:
        comparison = compare(*evaluations)
        report.write_comparison(comparison, evaluations, metrics, out, data)
        print_tables(comparison.tables)
        lines = [*findings.comparison_remarks(comparison.figures, metrics), comparison.sentence]
    typer.echo("\n".join(map(printable, [f"Split: {split}.", *lines, DISCLAIMER])))
    note(f"Wrote {out / REPORT}")
    if any(each.unreadable for each in evaluations):
        raise typer.Exit(1)
