"""The files of a dataset's folder, sorted by what they are. Only unclear names are opened."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tumorsense.core.errors import DataError, ReadError
from tumorsense.datasets import figshare
from tumorsense.datasets.formats import DICOM_SUFFIXES
from tumorsense.datasets.layouts.mask_files import is_mask
from tumorsense.datasets.names import LABEL_NAMES, letters
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.walk import real_path, walk_folder
from tumorsense.readers.files import File, sniff
from tumorsense.readers.names import claims_to_be_scan

_UNSUPPORTED = (".avif", ".heic", ".jp2", ".npy")  # Listed, so that they are reported as unread.

# Folders that public sets keep beside their classes. BRISC's repeat the classified pictures.
_NO_CLASS = re.compile(r"pred(ict(ions?)?)?|unlabell?ed|br35hmaskrcnn|segmentationtask")
_BIDS_EXTRAS = {"derivatives", "sourcedata", "dwi", "func", "fmap", "perf", "pet"}


@dataclass
class Listing:
    """Paths relative to the folder."""

    scans: list[Path] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)
    dicom: list[Path] = field(default_factory=list)
    matlab: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    zips: list[Path] = field(default_factory=list)


def list_folder(root: Path) -> Listing:
    """Walk the folder, leaving out hidden files and whatever is not a scan."""
    listing = Listing()
    for path in _walk(root):
        suffix = path.suffix.lower()
        if suffix in (".csv", ".tsv"):
            listing.tables.append(path)
        elif suffix == ".zip" and not (_in_class(path) or _is_study(root, path)):
            listing.zips.append(path)
        elif suffix in _UNSUPPORTED and not _in_class(path):
            continue  # A model folder among the scans holds one.
        elif figshare.is_mat(path):
            listing.matlab += [path] * (path.name != figshare.FOLDS_FILE)
        elif form := _form(root / path):
            if is_mask(path):
                listing.masks.append(path)
            elif not _passed_over(path):
                (listing.dicom if form == "dicom" else listing.scans).append(path)
    beside = Path("..", "segmentation_task")
    if real_path(root).name == "classification_task" and (root / beside).is_dir():
        listing.masks += [beside / path for path in _walk(root / beside) if is_mask(path)]
    return listing


def _passed_over(path: Path) -> bool:
    folders = path.parent.parts
    if path.name.startswith("sub-") and _BIDS_EXTRAS.intersection(folders):
        return True
    return any(_NO_CLASS.fullmatch(letters(name)) for name in folders)


def _in_class(path: Path) -> bool:
    return any(map(LABEL_NAMES.find, path.parent.parts))


def _is_study(root: Path, path: Path) -> bool:
    """Whether a zip in some folder holds a study, and not a download of the whole dataset."""
    return path.parent != Path() and next(find_items([root / path])).kind in ("dicom", "volume")


def _walk(root: Path) -> list[Path]:
    paths = []
    for file in walk_folder(root, set()):
        if not isinstance(file, File):
            raise DataError(file.error)
        paths.append(Path(*file.path.parts[len(root.parts) :]))
    return paths


def _form(path: Path) -> str | None:
    if path.suffix.lower() in DICOM_SUFFIXES:
        return "dicom"
    if claims_to_be_scan(path.name) or path.suffix.lower() in _UNSUPPORTED:
        return "scan"
    if path.name.upper() == "DICOMDIR":
        return None
    try:
        form = sniff(File(path, str(path)).head())
    except ReadError:
        return None
    return None if form == "zip" else form  # Office files are zips.
