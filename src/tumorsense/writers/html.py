"""Self-contained HTML pages, from the templates beside this file."""

import base64
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tumorsense.core import wording
from tumorsense.writers.overlay import Picture, encode


def render(template: str, **values: object) -> str:
    """Fill a template, escaping every value. Templates can also use `wording` and `data_uri`."""
    page = _environment().get_template(template).render(values)
    return page.encode(errors="backslashreplace").decode()  # A file name need not be valid text.


def data_uri(picture: Picture | bytes, kind: str = "png") -> str:
    """Return an `img` source that holds a picture, or the bytes of a `png` or `jpeg` file."""
    content = picture if isinstance(picture, bytes) else encode(picture, kind)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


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
    environment.globals.update(wording=wording, data_uri=data_uri)
    return environment
