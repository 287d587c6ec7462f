"""Self-contained HTML pages, from the templates beside this file."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tumorsense.core import wording

if TYPE_CHECKING:
    from tumorsense.writers.overlay import Picture


def render(template: str, **values: object) -> str:
    """Fill a template, escaping every value. Templates can also use `wording` and `data_uri`."""
    page = _environment().get_template(template).render(values)
    return page.encode(errors="backslashreplace").decode()  # A file name need not be valid text.


def data_uri(picture: Picture | bytes, kind: str = "png") -> str:
    """Return an `img` source that holds a picture, or the bytes of a `png` or `jpeg` file."""
    from tumorsense.writers.overlay import encode  # The index page needs no OpenCV.

    content = picture if isinstance(picture, bytes) else encode(picture, kind)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _script_hash(script: str) -> str:
    """Return what lets one inline script, and no other, run under a page's policy."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(wording=wording, data_uri=data_uri, script_hash=_script_hash)
    return environment
