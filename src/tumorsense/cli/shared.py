"""What every command needs: common options, optional extras and safe printing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from tumorsense.core.errors import TumorSenseError

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help="A model folder, or hf://OWNER/NAME[@REVISION]. The bundled model by default.",
    ),
]

SeriesOption = Annotated[
    str | None,
    typer.Option(
        "--series",
        metavar="WHICH",
        help="Read only this series: its number, UID, sequence or part of its description.",
    ),
]

IdentifyOption = Annotated[
    bool,
    typer.Option(
        "--identify", help="Add a DICOM study's patient ID, path and free text to its results."
    ),
]

# Control characters, line separators, direction overrides, and bytes that were not text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides, to name that extra when they are missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TumorSenseError(
            f"This needs the {extra} extra, since {error.name} is not installed. "
            f'Run: pip install "tumorsense[{extra}]" (in a checkout: pip install ".[{extra}]")'
        ) from None


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    """Print one line on standard error, as plain text."""
    typer.echo(printable(text), err=True)
