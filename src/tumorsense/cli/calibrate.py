"""`tumorsense calibrate`: a site's labelled scans in, a recalibrated model out."""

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
from tumorsense.cli.shared import ModelOption, note, printable
from tumorsense.core.errors import DataError
from tumorsense.core.wording import DISCLAIMER


def calibrate(
    data: DataArgument,
    out: Annotated[
        Path, typer.Option(metavar="MODEL", file_okay=False, help="A new folder for the model.")
    ],
    split: Annotated[
        str | None,
        typer.Option(metavar="S", help="The split to fit on. By default, every row but test."),
    ] = None,
    model: ModelOption = None,
    columns: ColumnOption = None,
    renames: MapOption = None,
    labels: LabelsOption = None,
) -> None:
    """Refit a model's probabilities and thresholds to a site's own scans, if that helps."""
    require_writable(out)

    from tumorsense.evaluation import refit
    from tumorsense.evaluation.card import threshold_table
    from tumorsense.evaluation.evaluate import ALL, choose_split, require_known_label
    from tumorsense.evaluation.findings import remarks
    from tumorsense.models.folder import read_spec
    from tumorsense.models.predictor import Model

    rows = [
        row for row in load_rows(data, columns, renames, labels) if split or row.split != "test"
    ]
    if not rows:
        raise DataError("Every row is marked test. To fit on them all the same, add --split test.")
    split = choose_split(rows, split or ALL)
    start = Model(model)
    require_known_label(rows, [start])
    with stages() as progress:
        finished = refit.calibrate(start, rows, split, out, progress)
    print_tables([*refit.before_and_after(finished.checks), threshold_table(read_spec(out))])
    typer.echo("\n".join(map(printable, [*remarks(finished.metrics), *finished.notes, DISCLAIMER])))
    note(f"Wrote {out}")
