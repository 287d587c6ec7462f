"""`tumorsense compare`: one patient's scans in, the change between them out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tumorsense.cli.measure import MOST_ROWS, SeriesOption
from tumorsense.cli.measuring import LabelsOption, print_table
from tumorsense.cli.shared import IdentifyOption, ModelOption, note
from tumorsense.core.wording import DISCLAIMER

if TYPE_CHECKING:
    from tumorsense.measure.comparison import Comparison


def compare(
    scans: Annotated[
        list[str],
        typer.Argument(
            metavar="BEFORE AFTER...", help="Two or more volumes or DICOM studies of one patient."
        ),
    ],
    masks: Annotated[
        list[Path] | None,
        typer.Option(
            "--mask",
            metavar="FILE",
            help="Use given masks in place of the model. Repeat it for each scan, in their order.",
        ),
    ] = None,
    labels: LabelsOption = None,
    series: SeriesOption = None,
    model: ModelOption = None,
    json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Write a page and the JSON here."),
    ] = None,
    identify: IdentifyOption = False,
) -> None:
    """Measure change between dates.

    The scans are registered, and each lesion is reported as new, gone, grown or shrunk. Scans are
    taken by date, or in the order given if one has none.
    """
    for wrong, why in [
        (len(scans) < 2, "Give two scans or more."),
        (masks and len(masks) != len(scans), "Give a --mask for each scan, or none."),
        (labels and not masks, "--labels describes masks, so it needs --mask."),
        (masks and model, "Given masks need no --model."),
    ]:
        if wrong:
            raise typer.BadParameter(why)

    from tumorsense.runtime import longitudinal
    from tumorsense.writers.comparison import comparison_report
    from tumorsense.writers.folder import save_files
    from tumorsense.writers.records import comparison_record, json_line

    result = longitudinal.compare(
        *scans, masks=masks or (), labels=labels, series=series, model=model
    )
    record = comparison_record(result, identify)
    if out:
        page, line = comparison_report(result, identify), json_line(record)
        files = {"comparison.html": page.encode(), "change.json": line.encode()}
        record["outputs"] = save_files(files, result.timepoints[-1].measurement.exam, out)
    if json:
        for shown, each in zip(record["timepoints"], result.timepoints, strict=True):
            shown["path"], shown["mask"] = each.measurement.exam.path, each.measurement.mask_path
        typer.echo(json_line(record), nl=False)
    else:
        _show(result)
    for warning in result.warnings:
        note(f"Warning: {warning}")
    if out:
        note(f"Saved {record['outputs']['comparison']}.")


def _show(result: Comparison) -> None:
    from tumorsense.writers import comparison as words

    changes = result.lesions or ()
    dates = [
        (
            words.date_title(each, number),
            f"{each.volume_ml:.2f}",
            words.signed(each.baseline_change_percent),
            words.signed(each.nadir_change_percent),
            each.measurement.exam.path,
        )
        for number, each in enumerate(result.timepoints, 1)
    ]
    lesions = [
        (
            str(number),
            lesion.side or "–",
            f"{lesion.before_ml:.2f}",
            f"{lesion.after_ml:.2f}",
            words.signed(lesion.volume_change_percent),
            words.lesion_change(lesion),
        )
        for number, lesion in enumerate(changes[:MOST_ROWS], 1)
    ]
    header = "Date", "mL", "Against baseline", "Against nadir", "Scan"
    print_table(words.volume_change(result), header, dates)
    columns = "Lesion", "Side", "Before, mL", "After, mL", "Volume", "Change"
    print_table(words.product_change(result), columns, lesions)
    if changes[MOST_ROWS:]:
        typer.echo("--json lists the smaller changes too.")
    typer.echo(DISCLAIMER)
