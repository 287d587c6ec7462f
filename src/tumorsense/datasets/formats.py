"""A dataset file's format, by its name alone."""

import re
from pathlib import Path

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
VOLUME_ENDING = re.compile(r"\.(nii(\.gz)?|nrrd|mha)$", re.IGNORECASE)


def is_volume(path: Path) -> bool:
    """Whether the file is named as a volume."""
    return bool(VOLUME_ENDING.search(path.name))
