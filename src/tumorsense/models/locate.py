"""From a `--model` value to a folder."""

from os import PathLike
from pathlib import Path

from tumorsense.models.folder import BUNDLED


def locate(model: str | PathLike[str] | None) -> Path:
    """Return the folder that a `--model` value means, fetching an `hf://` model if need be."""
    if isinstance(model, str) and model.startswith("hf://"):
        from tumorsense.models.hub import fetch  # The Hub's client is slow to import.

        return fetch(model)
    return BUNDLED if model is None or model == "bundled" else Path(model)
