"""A folder of class folders, with or without split folders, masks and patient folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from tumorsense.core.errors import DataError, ReadError
from tumorsense.core.labels import UNTYPED
from tumorsense.datasets.layouts import figshare
from tumorsense.datasets.layouts.dicom import dicom_scans
from tumorsense.datasets.layouts.files import Listing, list_folder
from tumorsense.datasets.layouts.mask_files import is_volume, pair_masks, subject
from tumorsense.datasets.names import LABEL_NAMES, SEQUENCE_NAMES, SPLIT_NAMES, letters
from tumorsense.datasets.problems import raise_any
from tumorsense.datasets.rows import Row
from tumorsense.readers.names import split_role

_NUMBERED_BUT_NO_PATIENT = re.compile(
    r"(batch|part|fold|set|aug[a-z]*|v|grade|images?)\d+|\d+x\d+|\d+px|t[12][a-z]*|[23]d"
)


def folder_rows(root: Path) -> list[Row]:
    """Read a folder, or raise a DataError that names the folders and files at fault."""
    listing = list_folder(root)
    rows, problems = _cheng_rows(root, listing.matlab)
    labels = _labels(root, {path.parent for path in (*listing.scans, *listing.dicom)})
    if not rows and not problems and not any(labels.values()):
        raise DataError(_no_classes(root, listing))

    def may_be_scan(folder: Path) -> bool:
        return len(folder.parts) > len(root.parts) and bool(_own_folders(folder.relative_to(root)))

    studies = dicom_scans([root / path for path in listing.dicom], may_be_scan)
    scans = sorted([*listing.scans, *(path.relative_to(root) for path in studies)])
    labels = _labels(root, {path.parent for path in scans})
    masks = pair_masks(scans, listing.masks)
    unlabelled = Counter(path.parent for path in scans if not labels[path.parent])
    problems += [
        f"{root / folder} holds {count:,} scan{'s' * (count > 1)} but is not in a class folder. "
        f"Move it out, or name it one of {', '.join(LABEL_NAMES.spellings)}."
        for folder, count in unlabelled.items()
    ]
    raise_any(problems + _shared_masks(root, masks))
    facts = {folder: (_split(folder), _patient_folder(folder)) for folder in labels}
    for path in scans:
        split, patient = facts[path.parent]
        role = split_role(path.name)[1] if is_volume(path) else ""
        rows.append(
            Row(
                path=root / path,
                label=labels[path.parent],
                mask=root / masks[path] if path in masks else None,
                patient=patient or (subject(path) if role else ""),
                sequence=SEQUENCE_NAMES.find(role) or "" if role else "",
                split=split,
            )
        )
    return rows


def _cheng_rows(root: Path, files: Sequence[Path]) -> tuple[list[Row], list[str]]:
    rows, problems = [], []
    for file in files:
        try:
            label, patient = figshare.read_facts(path := root / file)
            rows.append(Row(path, label, path, patient, "cheng", "t1c", _split(file.parent)))
        except ReadError as error:
            problems.append(str(error))
    return rows, problems


def _labels(root: Path, folders: Iterable[Path]) -> dict[Path, str]:
    """Return each folder's label, or empty text.

    `Brain Tumor` may name a whole collection, so it is a class only beside another class.
    """
    named = {
        folder: [(up, label) for up in (folder, *folder.parents) if (label := _label(root, up))]
        for folder in folders
    }
    wrappers = {
        up
        for found in named.values()
        for up, label in found[1:]
        if label == UNTYPED or label != found[0][1]
    }
    if all("braintumor" in letters(found[0][0].name) for found in named.values() if found):
        wrappers |= {up for found in named.values() for up, label in found if label == UNTYPED}
    return {
        folder: found[0][1] if found and found[0][0] not in wrappers else ""
        for folder, found in named.items()
    }


def _label(root: Path, folder: Path) -> str | None:
    label = LABEL_NAMES.find(folder.name or root.resolve().name)
    return None if label == UNTYPED and not folder.name else label


def _split(folder: Path) -> str:
    return next(filter(None, map(SPLIT_NAMES.find, reversed(folder.parts))), "")


def _own_folders(folder: Path) -> Sequence[str]:
    """Return the names that follow the last class or split folder."""
    for at, name in reversed(list(enumerate(folder.parts))):
        if LABEL_NAMES.find(name) or SPLIT_NAMES.find(name):
            return folder.parts[at + 1 :]
    return ()


def _patient_folder(folder: Path) -> str:
    for name in _own_folders(folder):
        if re.search(r"\d", name) and not _NUMBERED_BUT_NO_PATIENT.fullmatch(letters(name)):
            return name
    return ""


def _shared_masks(root: Path, masks: dict[Path, Path]) -> list[str]:
    users: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for scan, mask in masks.items():
        users[mask][scan.parent] = scan
    return [
        f"The mask {root / mask} could belong to {' or '.join(map(str, scans.values()))}. "
        "Put it beside its scan."
        for mask, scans in users.items()
        if len(scans) > 1
    ]


def _no_classes(root: Path, listing: Listing) -> str:
    if listing.tables:
        return f"{root} has no class folders. Give its table, such as {root / listing.tables[0]}."
    if scans := listing.scans or listing.dicom:
        folders = sorted({str(path.parent) for path in scans} - {"."})
        found = f" ({', '.join(folders[:5])} are not labels)" if folders else ""
        return (
            f"{root} has no class folders{found}. Put the scans in folders named "
            f"{', '.join(LABEL_NAMES.spellings)}, or give a table with the columns path and label."
        )
    if listing.zips:
        return f"{root} holds only zips, such as {listing.zips[0]}. Unzip them first."
    return f"{root} holds no scans{', only masks' if listing.masks else ''}."
