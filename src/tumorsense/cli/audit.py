"""`tumorsense audit`: a labelled dataset in, its faults and a clean table out."""

from pathlib import Path
from typing import Annotated

import typer

from tumorsense.cli.measuring import (
    ColumnOption,
    DataArgument,
    LabelsOption,
    MapOption,
    load_rows,
    require_writable,
    stages,
)
from tumorsense.cli.shared import ModelOption, note, printable


def audit(
    data: DataArgument,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", file_okay=False, help="Where to write the report and tables."),
    ],
    model: ModelOption = None,
    columns: ColumnOption = None,
    renames: MapOption = None,
    labels: LabelsOption = None,
    check_all: Annotated[
        bool,
        typer.Option(
            "--check-all",
            help="Ask the model whether each picture is brain MRI, not only the most unusual.",
        ),
    ] = False,
) -> None:
    """Find a dataset's copies, leaks and bad labels, and write a clean split."""
    from tumorsense.audit.audit import absolute
    from tumorsense.audit.audit import audit as run_audit
    from tumorsense.audit.output import CLEAN, FILES, check_folder, write_audit
    from tumorsense.audit.summary import summary
    from tumorsense.models.predictor import Model
    from tumorsense.writers.overwrite import REPORT

    require_writable(out)
    check_folder(out, data)
    data = absolute(data)
    rows = load_rows(data, columns, renames, labels)
    with stages() as progress:
        findings = run_audit(data, rows, Model(model, threads=1), progress, check_all)
    write_audit(findings, out)
    for topic, line in summary(findings).items():
        typer.echo(printable(f"{topic}: {line}"))
    if fault := next((file.fault for file in findings.files if file.fault), None):
        note(f"The first that is unreadable: {fault}")
    note(f"Wrote {out / REPORT}, {out / FILES} and {out / CLEAN}")
