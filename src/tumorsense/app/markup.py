"""The page's own HTML. Users' text reaches the page only through here, and so always escaped."""

from pathlib import Path

import streamlit as st
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tumorsense.core import wording
from tumorsense.core.labels import TUMOR_TYPES
from tumorsense.writers import overlay
from tumorsense.writers.html import data_uri

TEMPLATES = Path(__file__).with_name("templates")
STATES = {"ok": "Confident", "uncertain": "Uncertain", "refused": "Refused", "error": "Error"}
"""What the page calls each status. "OK" beside a tumour would read as good news."""

_ENVIRONMENT = Environment(
    loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
)
_ENVIRONMENT.globals.update(
    wording=wording, overlay=overlay, data_uri=data_uri, TUMOR_TYPES=TUMOR_TYPES, STATES=STATES
)


def show(macro: str, *values: object) -> None:
    """Put a macro of `parts.html` on the page. Streamlit's own text elements read Markdown."""
    st.html(str(getattr(_ENVIRONMENT.get_template("parts.html").module, macro)(*values)))
