"""Class folders, with or without splits, masks and patients; or BraTS cases without classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from tumorsense.core.errors import DataError, ReadError
from tumorsense.datasets import figshare
from tumorsense.datasets.formats import is_volume
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.cases import brats_label, named_patient
from tumorsense.datasets.layouts.classes import arranges, class_folders
from tumorsense.datasets.layouts.columns import read_lines
from tumorsense.datasets.layouts.dicom import dicom_scans
from tumorsense.datasets.layouts.files import Listing, list_folder
from tumorsense.datasets.layouts.mask_files import pair_masks, subject
from tumorsense.datasets.masks import labels_from_masks
from tumorsense.datasets.names import SPLIT_NAMES
from tumorsense.datasets.problems import raise_any
from tumorsense.datasets.rows import Row
from tumorsense.readers.names import split_role


def folder_rows(root: Path, labeller: Labeller) -> list[Row]:
    """Read a folder, or raise a DataError that names the folders and files at fault."""
    listing = list_folder(root)
    rows, problems = _cheng_rows(root, listing.matlab, labeller)
    homes = {path: _home(path, labeller) for path in (*listing.scans, *listing.dicom)}
    classes = class_folders(root, set(homes.values()), labeller)
    if listing.tables and not any(labeller.knows(up.name) for up in classes.values()):
        classes = {} if _lists_scans(root, listing.tables) else classes
    # A DICOM study's folder can be any of those between its class folder and its files.
    below = {
        up: top
        for home, top in classes.items()
        for up in (home, *home.parents)
        if top in up.parents
    }

    def class_of(path: Path) -> Path | None:
        return classes.get(homes[path]) if path in homes else below.get(path)

    def may_be_scan(folder: Path) -> bool:
        inside = len(folder.parts) > len(root.parts) and folder.relative_to(root) in below
        return inside and not SPLIT_NAMES.find(folder.name)

    studies = dicom_scans([root / path for path in listing.dicom], may_be_scan)
    scans = sorted([*listing.scans, *(path.relative_to(root) for path in studies)])
    masks = pair_masks(scans, listing.masks)
    problems += _shared_masks(root, masks)
    if classes:
        names = {path: top.name or root.resolve().name for path in scans if (top := class_of(path))}
    else:
        names = _names_without_classes(root, scans, masks)
    if not (names or rows or problems):
        raise DataError(_no_classes(root, listing))
    problems += [
        f"{root / folder} holds {count:,} scan{'s' * (count > 1)} but is not in a class folder. "
        "Move it into one, or out of the dataset."
        for folder, count in Counter(path.parent for path in scans if path not in names).items()
    ]
    labels = {}
    for name in dict.fromkeys(names.values()):
        try:
            labels[name] = labeller.label(name)
        except DataError as error:
            problems.append(f"In {root}, the folder {error}")
    raise_any(problems)
    return rows + [
        Row(
            path=root / path,
            label=labels[names[path]],
            mask=root / masks[path] if path in masks else None,
            patient=_patient(path, class_of(path), homes.get(path, path.parent)),
            split=_split(path.parent),
        )
        for path in scans
        if labels[names[path]]
    ]


def _cheng_rows(
    root: Path, files: Sequence[Path], labeller: Labeller
) -> tuple[list[Row], list[str]]:
    rows, problems = [], []
    for file in files:
        try:
            name, patient = figshare.read_facts(path := root / file)
            if label := labeller.label(name):
                rows.append(Row(path, label, path, patient, "cheng", "t1c", _split(file.parent)))
        except ReadError as error:
            problems.append(str(error))
    return rows, problems


def _home(path: Path, labeller: Labeller) -> Path:
    """Return a file's folder, or the one above if that is the folder of this volume's case."""
    folder = path.parent
    if not is_volume(path) or labeller.knows(folder.name) or SPLIT_NAMES.find(folder.name):
        return folder
    return folder.parent if subject(path) in ("", folder.name.lower()) else folder


def _patient(path: Path, top: Path | None, home: Path) -> str:
    if named := named_patient(path):
        return named
    if home != path.parent and path.parent != top and subject(path):
        return path.parent.name
    for name in path.parent.parts[len(top.parts) if top else 0 :]:
        if re.search(r"\d", name) and not (arranges(name) or re.match("(?i)grade", name)):
            return name
    if home != path.parent:
        return path.parent.name
    return subject(path) if is_volume(path) and split_role(path.name)[1] else ""


def _split(folder: Path) -> str:
    return next(filter(None, map(SPLIT_NAMES.find, reversed(folder.parts))), "")


def _names_without_classes(
    root: Path, scans: Sequence[Path], masks: dict[Path, Path]
) -> dict[Path, str]:
    """Label a BraTS case by its challenge, and any other volume by whether its mask is empty."""
    names = {path: name for path in scans if (name := brats_label(path))}
    outlined = [path for path in masks if path not in names and is_volume(path)]
    found = labels_from_masks(root / masks[path] for path in outlined)
    return names | {path: found[root / masks[path]] for path in outlined}


def _lists_scans(root: Path, tables: Sequence[Path]) -> bool:
    """Whether a table at the top gives the labels, so that the folders need not be classes."""
    for table in tables:
        if table.parent == Path() and table.name not in ("files.csv", "clean.csv"):  # An audit's.
            try:
                return bool(read_lines(root / table, {"patient": ""}, ("path", "label")))
            except DataError:
                continue
    return False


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
        table = min(listing.tables, key=lambda path: len(path.parts))
        return f"{root} has no class folders. Give its table, such as {root / table}."
    if scans := listing.scans or listing.dicom:
        folders = sorted({str(path.parent) for path in scans} - {"."})
        found = f" (it has {', '.join(folders[:5])})" if folders else ""
        return (
            f"{root} has no class folders{found}. Put each class in a folder of its name, name one "
            "such folder with --map NAME=NAME, or give a table with the columns path and label."
        )
    if listing.zips:
        return f"{root} holds only zips, such as {listing.zips[0]}. Unzip them first."
    return f"{root} holds no scans{', only masks' if listing.masks else ''}."
