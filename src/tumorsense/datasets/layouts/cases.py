"""What the names of BraTS and BIDS files say, wherever the files lie."""

import re
from pathlib import Path

from tumorsense.core.labels import SEQUENCES, UNTYPED
from tumorsense.datasets.formats import is_volume
from tumorsense.readers.discovery.cases import role
from tumorsense.readers.series import sequences

_BIDS = re.compile(r"sub-[a-z0-9+]+(?=[_.]|$)", re.IGNORECASE)
# Since 2023 a last number counts a patient's visits, so it is left out.
_BRATS = re.compile(
    r"brats-(?P<cohort>[a-z]+)(-rt)?-\d+|brats\d\d_(training|validation)_\d+|brats20\d\d_\d+"
    r"|brats\d\d_[a-z0-9]+_[a-z0-9]+_\d+",
    re.IGNORECASE,
)
_COHORTS = {"men": "meningioma", "met": "metastasis", "goat": UNTYPED}


def named_patient(path: Path) -> str:
    """Return the BIDS subject or the BraTS case that a file, or a folder above it, is named for."""
    found = (pattern.match(name) for name in reversed(path.parts) for pattern in (_BIDS, _BRATS))
    return next((match[0] for match in found if match), "")


def brats_label(path: Path) -> str | None:
    """Return what every case of its BraTS challenge has, or None if this is no BraTS case."""
    match = _BRATS.match(named_patient(path))
    return _COHORTS.get((match["cohort"] or "").lower(), "glioma") if match else None


def named_sequence(path: Path) -> str:
    """Return the sequence that a volume is named for, or empty text."""
    named = sequences.sequence(role(path.name, ())) if is_volume(path) else None
    return next((name for name in SEQUENCES if name == named), "")
