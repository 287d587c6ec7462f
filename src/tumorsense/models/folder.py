"""A model folder on disk: finding, checking and describing it."""

import hashlib
import json
from pathlib import Path

from pydantic import ValidationError

from tumorsense.core.errors import ModelError
from tumorsense.core.labels import LABELS
from tumorsense.models.spec import FORMAT_VERSION, Spec

BUNDLED = Path(__file__).parent / "default"
SPEC = "model.json"
WEIGHTS = "model.onnx"
FINGERPRINTS = "fingerprints.npy"
CARD = "README.md"
CHECKED = (WEIGHTS, FINGERPRINTS)


def locate(model: str | Path | None) -> Path:
    """Return the folder that a `--model` value means, fetching an `hf://` model if need be."""
    if isinstance(model, str) and model.startswith("hf://"):
        from tumorsense.models.hub import fetch  # The Hub's client is slow to import.

        return fetch(model)
    return BUNDLED if model is None or model == "bundled" else Path(model)


def read_spec(folder: Path) -> Spec:
    """Read and validate the folder's description."""
    try:
        fields = json.loads((folder / SPEC).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} was written by a newer TumorSense. Upgrade to use it.")
        spec = Spec.model_validate(fields)
    except OSError:
        raise ModelError(f"{folder} is not a model folder: it has no readable {SPEC}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise ModelError(f"{folder / SPEC} is damaged: {where}: {first['msg']}.") from None
    except ValueError, KeyError, TypeError:
        raise ModelError(f"{folder / SPEC} is not a TumorSense model description.") from None
    if spec.labels != LABELS:
        raise ModelError(f"{folder / SPEC} must list the labels {', '.join(LABELS)}, in order.")
    return spec


def read_checked(folder: Path, spec: Spec, name: str) -> bytes:
    """Return a file's bytes, once they match the description's checksum."""
    try:
        content = (folder / name).read_bytes()
    except OSError:
        raise ModelError(f"{folder} has no readable {name}. Copy the whole folder.") from None
    if hashlib.sha256(content).hexdigest() != spec.checksums.get(name):
        raise ModelError(f"{folder / name} does not match its checksum. Copy the model again.")
    return content


def require_empty(folder: Path) -> None:
    """Make sure that writing a model here would replace nothing."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ModelError(f"{folder} is not a new or empty folder. Choose another --out.")


def write_spec(folder: Path, spec: Spec) -> None:
    """Write the description, with checksums of the files that are now in the folder."""
    checksums = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest()
        for name in CHECKED
        if (folder / name).exists()
    }
    text = spec.model_copy(update={"checksums": checksums}).model_dump_json(indent=2)
    draft = folder / f"{SPEC}.part"
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(folder / SPEC)
