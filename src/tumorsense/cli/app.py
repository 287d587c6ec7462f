"""`tumorsense app`: the web app."""

import os
import socket
from typing import Annotated

import typer

from tumorsense.cli.shared import ModelOption, note
from tumorsense.core.addresses import is_loopback
from tumorsense.core.errors import TumorSenseError


def web_app(
    model: ModelOption = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. The default admits only this machine.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
) -> None:
    """Open the app in a browser: drop in scans, read and correct the results."""
    from tumorsense.app.launch import launch, url_of
    from tumorsense.app.settings import MODEL_VARIABLE, close_room, shared_room

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise TumorSenseError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    if model:
        os.environ[MODEL_VARIABLE] = model
    shared_room()  # A bad model stops the command, instead of failing for every visitor.
    note(f"TumorSense is at {url_of(host, port)} (Ctrl-C stops it)")
    if not is_loopback(host):
        note("Anyone who can reach this address can use the app. It has no login or encryption.")
    try:
        launch(host, port)
    finally:
        close_room()
