"""`tumorsense demo`: the main job on two scans that need no files."""

from pathlib import Path
from typing import Annotated

import typer

from tumorsense.cli.shared import ModelOption, printable


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where the figures go.")
    ] = Path("tumorsense-demo"),
    model: ModelOption = None,
) -> None:
    """Analyse a sample head MRI, with and without a synthetic lesion."""
    from tumorsense.cli.table import Table
    from tumorsense.readers.samples import sample_scans
    from tumorsense.runtime.analyzer import Analyzer
    from tumorsense.writers.files import result_files
    from tumorsense.writers.folder import save_files
    from tumorsense.writers.records import analysis_record

    analyzer = Analyzer(model)
    # A finished answer comes first, and of two the one with a heatmap.
    analyses = sorted(
        map(analyzer.analyze, sample_scans()), key=lambda a: (a.status != "ok", not a.found)
    )
    typer.echo(
        "A real head MRI that Matplotlib ships, as it is and with a lesion drawn on it. It is a\n"
        "plain T1. Without contrast, tumours are harder to see and their types hard to tell.\n"
    )
    table = Table(analyzer.model.spec.labels)
    for analysis in analyses:
        table.add(analysis_record(analysis))
    table.close()
    saved = [save_files(result_files(each, report=True), each.exam, out) for each in analyses]
    typer.echo("\nOpen these to see the Grad-CAM and outline. Masks and reports lie beside them.")
    for paths in saved:
        typer.echo(f"  {printable(paths['figure'])}")
    typer.echo("\nFor your own scans: tumorsense predict PATH --out DIR, or tumorsense app")
