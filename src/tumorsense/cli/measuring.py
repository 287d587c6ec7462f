"""What the commands that read a dataset share: its argument, progress bars and printed tables."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tumorsense.cli.shared import note, printable
from tumorsense.core.errors import TumorSenseError

if TYPE_CHECKING:
    from tumorsense.core.progress import Progress
    from tumorsense.evaluation.tables import Table

DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table of scans, or a folder of labelled ones.")
]


def require_writable(out: Path) -> None:
    """Find out before the long work, and without making the folder, that it can be written."""
    nearest = next(path for path in (out, *out.parents) if path.is_symlink() or path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise TumorSenseError(f"{out} cannot be written: {error.strerror}.") from None


@contextmanager
def stages() -> Iterator[Progress]:
    """Show each stage on standard error: a bar in a terminal, one line in a log."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    bars: list[Bar] = []

    def begin(stage: str, steps: int) -> Callable[[], object]:
        if not console.is_terminal:
            note(f"{stage} ({steps:,} files)")
            return lambda: None
        bar = Bar(console=console, transient=True, redirect_stdout=False)
        task = bar.add_task(stage, total=steps)
        bars.append(bar)
        bar.start()

        def advance() -> None:
            bar.advance(task)
            if bar.finished:
                bar.stop()

        return advance

    try:
        yield begin
    finally:
        for bar in bars:
            bar.stop()


def print_tables(tables: Iterable[Table]) -> None:
    """Print aligned columns on standard output."""
    for table in tables:
        lines = [[printable(cell) for cell in line] for line in (table.header, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        typer.secho(printable(table.title), bold=True)
        for line in lines:
            typer.echo("  " + "  ".join(map(str.ljust, line, widths, strict=False)).rstrip())
        typer.echo()
