"""Starting Streamlit so that it talks to nobody but its visitors."""

import time
from pathlib import Path
from threading import Thread

import streamlit as st
from streamlit import cli_util, net_util, runtime
from streamlit.web import cli

SCRIPT = Path(__file__).with_name("script.py")

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def launch(host: str, port: int) -> None:
    """Serve the app in this process until it is interrupted."""
    # When another site's page knocks, Streamlit compares that site with this machine's public
    # address, which it asks an outside service for. No setting turns that off.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    Thread(target=_open_browser, args=(_EVERY_ADDRESS.get(host, host), port), daemon=True).start()
    flags = [f"--server.address={host}", f"--server.port={port}"]
    cli.main(["run", str(SCRIPT), *flags], prog_name="streamlit", standalone_mode=False)


def url_of(host: str, port: int) -> str:
    """Return the page's address."""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _open_browser(host: str, port: int) -> None:
    """Streamlit opens one for a script, but not for an `st.App`."""
    while not runtime.exists():
        time.sleep(0.1)
    if not st.get_option("server.headless"):
        cli_util.open_browser(url_of(host, port))
