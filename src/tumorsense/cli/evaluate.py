"""`tumorsense evaluate`: a labelled dataset in, a report out."""

from pathlib import Path
from typing import Annotated

import typer

from tumorsense.cli.measuring import DataArgument, print_tables, require_writable, stages
from tumorsense.cli.shared import ModelOption, note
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
    model: ModelOption = None,
    refuse: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            help="Also count refusals among these pictures, which are not brain MRI.",
        ),
    ] = None,
) -> None:
    """Score a model on labelled scans, leaving leaks and training pictures out."""
    from tumorsense.datasets.load import load_dataset
    from tumorsense.evaluation import evaluate as scoring
    from tumorsense.evaluation.findings import all_tables, remarks
    from tumorsense.evaluation.report import check_folder, write_evaluation
    from tumorsense.runtime.analyzer import Analyzer
    from tumorsense.writers.overwrite import REPORT

    require_writable(out)
    check_folder(out, data)
    rows = load_dataset(data)
    analyzer = Analyzer(model, threads=1)
    split = scoring.choose_split(rows, split)
    refused = scoring.refusals(analyzer, refuse) if refuse else None
    with stages() as progress:
        evaluation = scoring.evaluate(analyzer, rows, split, progress)
    metrics = scoring.metrics_of(evaluation, analyzer.model, refused)
    write_evaluation(evaluation, metrics, analyzer, out, data)
    print_tables(all_tables(metrics, detailed=False))
    typer.echo("\n".join([f"Split: {split}.", *remarks(metrics), DISCLAIMER]))
    note(f"Wrote {out / REPORT}")
    if evaluation.unreadable:
        raise typer.Exit(1)
