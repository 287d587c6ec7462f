"""The `tumorsense` command. Each subcommand imports what is heavy only when it runs."""

import io
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tumorsense.cli.app import web_app
from tumorsense.cli.audit import audit
from tumorsense.cli.calibrate import calibrate
from tumorsense.cli.compare import compare
from tumorsense.cli.demo import demo
from tumorsense.cli.evaluate import evaluate
from tumorsense.cli.measure import measure
from tumorsense.cli.pacs import pacs
from tumorsense.cli.predict import predict
from tumorsense.cli.serve import serve
from tumorsense.cli.shared import note
from tumorsense.cli.train import train
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER


class _OneLineErrors(TyperGroup):
    """Shows what the user can put right as one line, with no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader of a pipe has left.
        except TumorSenseError as error:
            note(f"Error: {error}")
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else error
            note(f"Error: {cause}")
        raise typer.Exit(1)


app = typer.Typer(
    cls=_OneLineErrors,
    help=f"Brain MRI in; tumour class, Grad-CAM and outline out.\n\n{DISCLAIMER}",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"tumorsense {version('tumorsense')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


# Commands, in the order that --help lists them: app.command()(function)
app.command()(demo)
app.command("app")(web_app)
app.command()(predict)
app.command()(measure)
app.command()(compare)
app.command()(audit)
app.command()(evaluate)
app.command()(train)
app.command()(calibrate)
app.command()(serve)
app.command()(pacs)


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale can spell every name.
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
    app()
