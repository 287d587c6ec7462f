"""A model folder on disk: reading, checking and writing its description."""

import hashlib
import json
from pathlib import Path

from pydantic import ValidationError

from tumorsense.core.errors import ModelError
from tumorsense.core.files import write_whole
from tumorsense.models.format1 import Format1
from tumorsense.models.spec import FORMAT_VERSION, Spec

BUNDLED = Path(__file__).parent / "default"
SPEC = "model.json"
FINGERPRINTS = "fingerprints.npy"
CALIBRATION_FINGERPRINTS = "calibration_fingerprints.npy"
CARD = "README.md"

_OPTIONAL = (FINGERPRINTS, CALIBRATION_FINGERPRINTS)


def read_spec(folder: Path) -> Spec:
    """Read and validate the folder's description, of any format."""
    return describe(folder)[0]


def describe(folder: Path) -> tuple[Spec, str]:
    """Return the folder's description and identity: its name and a digest of what decides answers.

    The digest is of the fields as they are stored, so a field that a later release adds, with a
    default, leaves it as it is.
    """
    try:
        fields = json.loads((folder / SPEC).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} was written by a newer TumorSense. Upgrade to use it.")
        if fields["format_version"] < FORMAT_VERSION:
            first = Format1.model_validate(fields)
            spec, text = first.upgraded(), first.identifying_text()
        else:
            spec = Spec.model_validate(fields)
            weights = [spec.checksums.get(network.file) for network in spec.networks]
            deciding = fields | {"name": None, "training": None, "checksums": weights}
            text = json.dumps(deciding, sort_keys=True)
    except OSError:
        raise ModelError(f"{folder} is not a model folder: it has no readable {SPEC}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        raise ModelError(f"{folder / SPEC} is damaged: {': '.join(filter(None, cause))}.") from None
    except ValueError, KeyError, TypeError:
        raise ModelError(f"{folder / SPEC} is not a TumorSense model description.") from None
    return spec, f"{spec.name}@{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def checked_files(spec: Spec) -> list[str]:
    """Return the files that a model's description has checksums of. Each is a plain name."""
    optional = [name for name in _OPTIONAL if name in spec.checksums]
    return [*(network.file for network in spec.networks), *optional]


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
        for name in (*(network.file for network in spec.networks), *_OPTIONAL)
        if (folder / name).exists()
    }
    text = spec.model_copy(update={"checksums": checksums}).model_dump_json(indent=2)
    write_whole(folder / SPEC, text + "\n")
