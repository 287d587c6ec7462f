"""`tumorsense predict`: files and folders in, one result for each scan out."""

from collections import Counter
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tumorsense.cli.shared import IdentifyOption, ModelOption, SeriesOption, needs_extra, note

if TYPE_CHECKING:
    from tumorsense.batch.job import Job
    from tumorsense.batch.run import Connect, Run
    from tumorsense.cli.progress import Progress

_INTERRUPTED = 130


def predict(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH", help="Pictures, DICOM, volumes, folders or zips."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Write each scan's figure, masks and report here, with an index page.",
        ),
    ] = None,
    json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object a line, not the table.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write a CSV table.")
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="With --out: a case report for single slices too.")
    ] = False,
    dicom: Annotated[
        bool, typer.Option("--dicom", help="With --out: DICOM results for DICOM input.")
    ] = False,
    series: SeriesOption = None,
    model: ModelOption = None,
    identify: IdentifyOption = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the rows of --csv and --out that are still true.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Scans at once. One a core by default.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Analyse pictures, volumes and DICOM studies.

    A scan that cannot be read gets an error row, the others still run, and the exit code is 1.
    So it is when a study is uncertain and one of its series could not be read.
    No file is ever overwritten.
    """
    for wrong, why in [
        ("" in paths, "A PATH is empty."),  # An unset shell variable must not mean this folder.
        ((report or dicom) and not out, "--report and --dicom write files, so they need --out."),
        (resume and not (csv or out), "--resume needs the --csv or --out of the stopped run."),
        (workers and scheduler, "With --scheduler, the cluster sets the number of workers."),
    ]:
        if wrong:
            raise typer.BadParameter(why)
    if dicom:
        with needs_extra("pacs"):
            import_module("tumorsense.writers.dicom.results")

    from tumorsense.batch.job import Job
    from tumorsense.batch.run import start_run
    from tumorsense.cli.progress import Progress

    job = Job(model, series, out, report, dicom, identify)
    connect = _connection(job, workers, scheduler)
    try:
        with (
            Progress(paths, identify) as progress,
            start_run(
                paths,
                job,
                connect,
                csv=csv,
                resume=resume,
                on_skip=progress.skip,
                on_earlier=progress.pass_over,
            ) as run,
        ):
            _show(run, job, progress, json)
    except KeyboardInterrupt:
        note("Stopped. Add --resume to the same command to carry on." if csv or out else "Stopped.")
        raise typer.Exit(_INTERRUPTED) from None
    statuses = progress.statuses + run.earlier
    note(_summary(statuses, run.earlier.total(), [path for path in (csv, out) if path]))
    if run.unread:
        note(f"Of the uncertain ones, {run.unread:,} could be read only in part.")
    raise typer.Exit(1 if statuses["error"] or run.unread else 0)


def _connection(job: Job, workers: int | None, scheduler: str | None) -> Connect:
    if scheduler:
        with needs_extra("cluster"):
            from tumorsense.batch.cluster import cluster_runner
        return lambda single: cluster_runner(job, scheduler)
    from tumorsense.batch.local import local_runner

    return partial(local_runner, job, workers)


def _show(run: Run, job: Job, progress: Progress, json: bool) -> None:
    from tumorsense.cli.progress import scans
    from tumorsense.cli.table import Table
    from tumorsense.writers.records import json_line

    with progress.paused():
        for backup in (ledger.backup for ledger in run.ledgers if ledger.backup):
            note(f"The last run's rows are kept as {backup}.")
    table, not_dicom = Table(run.runner.model.spec.labels), 0
    try:
        for item, record in run.results():
            progress.add(item, record["status"])
            not_dicom += item.kind in ("picture", "volume")
            with progress.paused():
                if json:
                    typer.echo(json_line(record), nl=False)
                else:
                    table.add(record)
    finally:
        with progress.paused():
            table.close()
            if job.dicom and not_dicom:
                note(f"--dicom needs DICOM input, so it wrote nothing for {scans(not_dicom)}.")


def _summary(statuses: Counter[str], earlier: int, saved: list[Path]) -> str:
    from tumorsense.cli.progress import scans

    order = ("ok", "uncertain", "refused", "error")
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in order if statuses[status])
    resumed = f" ({earlier:,} before resuming)" if earlier else ""
    where = f" Saved in {' and '.join(map(str, saved))}." if saved else ""
    return f"{scans(statuses.total())}{resumed}: {counts}.{where}"
