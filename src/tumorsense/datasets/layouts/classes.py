"""Which folders of a tree are its classes."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from tumorsense.core.errors import DataError
from tumorsense.core.labels import UNTYPED
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.cases import named_patient
from tumorsense.datasets.names import LABEL_NAMES, SPLIT_NAMES, letters

_MOST_CLASSES = 50
_ARRANGING = re.compile(
    r"(batch|part|fold|set|aug[a-z]*|v|images?|imgs?|scans?|slices?|dicom|nifti|raw|anat|ses[a-z]*"
    r"|site|cent(er|re)|hospital|axial|coronal|sagittal|flair)\d*|(site|cent(er|re)|hospital)[a-z]"
    r"|\d+x\d+|\d+px|t[12][a-z]{0,3}|[23]d|.*data(set)?\d*"
)
_PATIENT = re.compile(r"(p|pt|pat|patient|s|sub|subj|subject|case|id)\d+|[a-z]*\d{3,}[a-z0-9]*")


def arranges(name: str) -> bool:
    """Whether a folder only arranges files, by batch, site, size or view."""
    return bool(_ARRANGING.fullmatch(letters(name)))


def class_folders(root: Path, folders: Collection[Path], labeller: Labeller) -> dict[Path, Path]:
    """Return the class folder at or above each folder that has one. All are relative to the root.

    A folder with a known label's name is a class, and so is any other at its depth. In a tree
    with no such name, the classes are the folders into which it first divides.
    """
    known = _known_classes(root, folders, labeller)
    # What holds everything, or a known class, is no patient's folder, whatever its name.
    holders = Counter(up for folder in folders for up in folder.parents)
    outer = {up for up, count in holders.items() if count == len(folders) > 1}
    outer.update(*(top.parents for top in known.values()))
    candidates = {folder: list(_candidates(folder, outer)) for folder in folders}
    if not known:
        return _first_division(root, candidates)
    depths = {len(list(_candidates(folder, outer))) - 1 for folder in known.values()}
    others = {
        folder: ups[depth]
        for depth in sorted(depths - {-1})
        for folder, ups in candidates.items()
        if depth < len(ups) and not labeller.knows(ups[depth].name)
    }
    return others | known


def _known_classes(root: Path, folders: Collection[Path], labeller: Labeller) -> dict[Path, Path]:
    """`Brain Tumor` may name a whole collection, so it is a class only beside another class."""

    def label(folder: Path) -> str | None:
        if not folder.name:
            own = LABEL_NAMES.find(root.resolve().name)
            return None if own == UNTYPED else own
        return LABEL_NAMES.find(folder.name) or folder.name if labeller.knows(folder.name) else None

    named = {
        folder: found
        for folder in folders
        if (found := [(up, name) for up in (folder, *folder.parents) if (name := label(up))])
    }
    wrappers = {
        up
        for found in named.values()
        for up, name in found[1:]
        if name == UNTYPED or name != found[0][1]
    }
    if all("braintumor" in letters(found[0][0].name) for found in named.values()):
        wrappers |= {up for found in named.values() for up, name in found if name == UNTYPED}
    return {folder: found[0][0] for folder, found in named.items() if found[0][0] not in wrappers}


def _candidates(folder: Path, outer: Collection[Path]) -> Iterator[Path]:
    """Yield the folders on the way down that could be classes, until one is a patient's."""
    for up in (*reversed(folder.parents[:-1]), folder):
        if named_patient(Path(up.name)) or _PATIENT.fullmatch(letters(up.name)):
            if up not in outer:
                return
        elif up.name and not (SPLIT_NAMES.find(up.name) or arranges(up.name)):
            yield up


def _first_division(root: Path, candidates: dict[Path, list[Path]]) -> dict[Path, Path]:
    for depth in range(max(map(len, candidates.values()), default=0)):
        classes = {folder: ups[depth] for folder, ups in candidates.items() if ups[depth:]}
        if len(names := {up.name.casefold() for up in classes.values()}) > _MOST_CLASSES:
            break
        if len(names) > 1:
            below = {
                (ups[depth].name, ups[depth + 1].name)
                for ups in candidates.values()
                if ups[depth + 1 :]
            }
            for name, count in sorted(Counter(name for _, name in below).items()):
                if count > 1:
                    outer = min(up for up, inner in below if inner == name)
                    raise DataError(
                        f"In {root}, the classes could be folders such as {outer}, or those inside "
                        f"them, such as {name}. Name one class, as in --map '{name}={name}'."
                    )
            return classes
    return {}
