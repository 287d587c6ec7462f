"""What the commands that read a dataset share: its options, progress bars and printed tables."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tumorsense.cli.shared import note, printable
from tumorsense.core.errors import TumorSenseError

if TYPE_CHECKING:
    from tumorsense.core.progress import Progress
    from tumorsense.datasets.rows import Row
    from tumorsense.evaluation.tables import Table

DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table of scans, or a folder of labelled ones.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Which column of the table has a role, as in patient=MRN, or patient= for none. "
        "Repeatable.",
    ),
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="OLD=NEW",
        help="Rename a label, as in 0=no_tumor, or leave its scans out with OLD=. Repeatable.",
    ),
]
LabelsOption = Annotated[
    str | None,
    typer.Option(
        "--labels",
        metavar="SCHEME",
        help="What a mask's values mean: brats, decathlon, a dataset.json, "
        "or a list such as 1=necrosis,2=oedema,3=enhancing.",
    ),
]


def load_rows(
    data: Path, columns: list[str] | None, renames: list[str] | None, labels: str | None
) -> list[Row]:
    """Load a dataset as its `--column`, `--map` and `--labels` say."""
    from tumorsense.datasets.load import load_dataset

    return load_dataset(data, _pairs("--column", columns), _pairs("--map", renames), labels)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or ():
        left, equals, right = map(str.strip, text.partition("="))
        if not equals:
            example = "patient=MRN" if option == "--column" else "0=no_tumor"
            raise TumorSenseError(f"{option} {text} needs an equals sign, as in {example}.")
        if pairs.setdefault(left, right) != right:
            raise TumorSenseError(f"{option} gives {left} twice. Keep one.")
    return pairs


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
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    bars = Bars(console=console, transient=True, redirect_stdout=False)

    def begin(stage: str, steps: int) -> Callable[[], object]:
        if not console.is_terminal:
            note(f"{stage} ({steps:,} files)")
            return lambda: None
        for earlier in bars.task_ids:
            bars.update(earlier, visible=False)
        task = bars.add_task(stage, total=steps)
        bars.start()

        def advance() -> None:
            bars.advance(task)
            if bars.tasks[-1].finished:  # Whatever prints next has the terminal to itself.
                bars.stop()

        return advance

    try:
        yield begin
    finally:
        if bars.live.is_started:
            bars.stop()


def print_tables(tables: Iterable[Table]) -> None:
    """Print aligned columns on standard output."""
    for table in tables:
        print_table(*table)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a title and aligned columns on standard output."""
    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    typer.secho(printable(title), bold=True)
    for line in lines:
        typer.echo("  " + "  ".join(map(str.ljust, line, widths, strict=False)).rstrip())
    typer.echo()
