"""The JSON that describes a volume: a dcm2niix or BIDS sidecar, or a dataset's list of channels."""

import json
from math import isfinite
from typing import Any

from tumorsense.core.errors import ReadError
from tumorsense.readers.files import File
from tumorsense.readers.series.acquisition import Acquisition

type Fields = dict[str, Any]

_MOST_BYTES = 8 << 20  # A dataset's file also lists its cases.


def read_fields(file: File | None) -> Fields:
    """Return a JSON object's fields. One that cannot be read says nothing, as if it were absent."""
    if file is None:
        return {}
    try:
        with file.open() as stream:
            fields = json.loads(stream.read(_MOST_BYTES))
    except ReadError, ValueError, RecursionError:
        return {}
    return fields if isinstance(fields, dict) else {}


def channel_names(dataset: Fields) -> list[str]:
    """Return the channels that nnU-Net's or the Decathlon's `dataset.json` names, in order."""
    names = dataset.get("channel_names") or dataset.get("modality")
    if not isinstance(names, dict):
        return []
    return [str(names.get(str(index), "")) for index in range(len(names))]


def acquisition(sidecar: Fields, description: str) -> Acquisition:
    """Restate a sidecar, which has DICOM's keywords but counts time in seconds."""
    repetition, echo, inversion = (
        round(1000 * _amount(sidecar, f"{time}Time"))
        for time in ("Repetition", "Echo", "Inversion")
    )
    return Acquisition(
        description,
        frozenset(words(sidecar, "ImageType").upper().split()),
        words(sidecar, "AcquisitionContrast"),
        frozenset(words(sidecar, "ScanningSequence").replace("\\", " ").replace("_", " ").split()),
        (repetition, echo, inversion),
        agent=words(sidecar, "ContrastBolusAgent") or words(sidecar, "ContrastBolusIngredient"),
        dosed=_amount(sidecar, "ContrastBolusVolume") > 0,
        body_part=words(sidecar, "BodyPartExamined") or words(sidecar, "BodyPart"),
    )


def words(fields: Fields, key: str) -> str:
    """Return a field, or the members of a list, as text."""
    value = fields.get(key) or ""
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _amount(fields: Fields, key: str) -> float:
    try:
        value = float(words(fields, key))
    except ValueError:
        return 0.0
    return value if isfinite(1000 * value) else 0.0
