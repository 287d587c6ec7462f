"""`tumorsense measure`: a scan and a mask in, volumes and diameters out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tumorsense.cli.measuring import LabelsOption, print_table
from tumorsense.cli.shared import IdentifyOption, note
from tumorsense.core.wording import DISCLAIMER

if TYPE_CHECKING:
    from tumorsense.measure.measurement import Measurement

MOST_ROWS = 20

SeriesOption = Annotated[
    str | None,
    typer.Option(
        metavar="WHICH",
        help="The series to outline: its number, UID, sequence or part of its description.",
    ),
]


def measure(
    scan: Annotated[
        str, typer.Argument(metavar="SCAN", help="A volume, a DICOM study or a picture.")
    ],
    mask: Annotated[
        Path, typer.Option(metavar="FILE", help="NIfTI, NRRD or MHA, on any grid; or a picture.")
    ],
    labels: LabelsOption = None,
    series: SeriesOption = None,
    json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
    csv: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Put a row in this CSV table."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Write a figure, the lesions as CSV and the mask on the scan's grid here.",
        ),
    ] = None,
    identify: IdentifyOption = False,
) -> None:
    """Measure a mask, without the model.

    It may be one that you corrected, or another tool's. Volumes are given by region, and RANO's
    diameters for each lesion.
    """
    from tumorsense.measure.measurement import measure_mask
    from tumorsense.writers.files import measurement_files
    from tumorsense.writers.folder import save_files
    from tumorsense.writers.measurements import put_row
    from tumorsense.writers.records import json_line, measurement_record

    result = measure_mask(scan, mask, labels, series)
    record = measurement_record(result, identify)
    record["path"], record["mask"] = scan, str(mask)
    if out:
        record["outputs"] = save_files(measurement_files(result, identify), result.exam, out)
    if csv:
        put_row(csv, record, identify)
    if json:
        typer.echo(json_line(record), nl=False)
    else:
        _show(result)
    for warning in result.warnings:
        note(f"Warning: {warning}")
    if saved := [str(path) for path in (csv, out) if path]:
        note(f"Saved in {' and '.join(saved)}.")


def _show(result: Measurement) -> None:
    from tumorsense.core.wording import capital
    from tumorsense.writers.captions import source_line, volume_titles

    def sizes(*values: float | None) -> str:
        return " × ".join(f"{value:.1f}" for value in values if value is not None) or "–"

    titles = volume_titles(result.segmentation)
    known = [(name, ml) for name, ml in result.volumes_ml.items() if ml is not None]
    volumes = [(capital(titles[name]), f"{ml:.2f}") for name, ml in known]
    lesions = [
        (
            str(number),
            lesion.side or "–",
            "–" if lesion.volume_ml is None else f"{lesion.volume_ml:.2f}",
            sizes(lesion.longest_mm, lesion.perpendicular_mm),
            sizes(lesion.rano_long_mm, lesion.rano_short_mm),
            sizes(lesion.rano_product_mm2),
            {True: "yes", False: "no", None: "–"}[lesion.measurable],
        )
        for number, lesion in enumerate(result.lesions[:MOST_ROWS], 1)
    ]
    header = "Lesion", "Side", "mL", "Extent, mm", "RANO, mm", "Product, mm²", "Measurable"
    print_table(source_line(result.exam, result.scan), ("Volume", "mL"), volumes)
    print_table(
        f"Lesions of the {result.segmentation.meaning}: {len(result.lesions)}", header, lesions
    )
    if result.lesions[MOST_ROWS:]:
        typer.echo("--json lists the smaller ones too.")
    typer.echo(DISCLAIMER)
