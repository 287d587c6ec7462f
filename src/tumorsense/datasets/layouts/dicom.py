"""DICOM in a dataset: which files make one scan, and whose they are."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from tumorsense.core.errors import ReadError
from tumorsense.readers.discovery.find import find_items

_NOBODY = re.compile(r"0*|anon[a-z]*|unknown|none|removed|patient|id", re.IGNORECASE)


def dicom_scans(files: Sequence[Path], may_be_scan: Callable[[Path], bool]) -> list[Path]:
    """Return the folders that a study has to itself, and otherwise each of its files."""
    items = list(find_items(files))
    studies = [[file.path for file in item.files] for item in items if item.files]
    held = Counter(folder for paths in studies for path in paths for folder in path.parents)
    scans = set()
    for paths in studies:
        own = Counter(folder for path in paths for folder in path.parents)
        common = Path(os.path.commonpath(paths))
        for path in paths:
            # Its parts may lie side by side in a class. Slices in several classes stay slices.
            folders = common, Path(*path.parts[: len(common.parts) + 1])
            fitting = (each for each in folders if may_be_scan(each) and held[each] == own[each])
            scans.add(next(fitting, path))
    damaged = [Path(item.name) for item in items if not item.files]
    return [*scans, *(path for path in damaged if scans.isdisjoint(path.parents))]


def dicom_patient(path: Path) -> str:
    """Return the code of a DICOM scan's subject, or else of its study. Empty if it is not DICOM."""
    from tumorsense.readers.dicom.headers import read_header, text

    item = next(find_items([path]))
    if item.kind != "dicom":
        return ""
    try:
        header = read_header(item.files[0]).dataset
    except ReadError:
        return ""
    nobody = _NOBODY.fullmatch(text(header, "PatientID"))
    return f"dicom-{item.study_id if nobody or not item.subject else item.subject}"
