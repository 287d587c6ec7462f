"""The page: a header, the reading room and a footer."""

import hashlib
from functools import cache
from pathlib import Path

import streamlit as st
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tumorsense.app import present
from tumorsense.app.routes import PREFIX, STATIC
from tumorsense.app.settings import is_hosted, shared_room
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER

_TEMPLATES = Path(__file__).with_name("templates")
_JINJA = Environment(
    loader=FileSystemLoader(_TEMPLATES), autoescape=True, undefined=StrictUndefined
)

# Inline code would travel with each run of the page, where a browser keeps a file.
_LOADER = """
export default async function (component) {
  const page = new URL(location.pathname.replace(/\\/?$/, "/"), location.origin);
  (await import(new URL(component.data.bundle, page))).default(component);
}
"""


def show_page() -> None:
    """Draw the app for one visitor. From then on the reading room talks to `routes`."""
    # A named icon or an emoji would be fetched from an outside host.
    st.set_page_config("TumorSense", _TEMPLATES / "icon.svg", layout="wide")
    st.html(_TEMPLATES / "style.css")
    _show("header", DISCLAIMER, is_hosted())
    try:
        room = shared_room()
    except TumorSenseError as error:
        _show("failure", str(error))
        return
    component = st.components.v2.component("reading_room", js=_LOADER, isolate_styles=False)
    component(key="room", data=present.settings(room.model.spec.labels) | {"bundle": _bundle()})
    _show("footer", room.model.identity, room.hours, is_hosted())


def _show(macro: str, *values: object) -> None:
    st.html(str(getattr(_JINJA.get_template("frame.html").module, macro)(*values)))


@cache
def _bundle() -> str:
    """Return the script's address, which changes with it so that no browser keeps an old one."""
    digest = hashlib.sha256((STATIC / "room.js").read_bytes()).hexdigest()
    return f"{PREFIX}/static/room.js?v={digest[:12]}"
