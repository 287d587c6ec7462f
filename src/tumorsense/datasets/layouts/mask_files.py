"""Which files of a folder are masks, and which scan each belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from tumorsense.datasets.formats import VOLUME_ENDING, is_volume
from tumorsense.datasets.names import LABEL_NAMES, SPLIT_NAMES, letters
from tumorsense.readers.names import is_label_map, split_role

_MASK_FOLDER = re.compile(r"(tumor)?masks?|segs?|segmentations?|labels?|annotations?|groundtruth")
_MASK_ENDING = re.compile(r"[-_. ](mask|seg|segmentation|label|gt)$")


def is_mask(path: Path) -> bool:
    """Whether a path within a dataset is named or filed as a mask."""
    if is_label_map(path.name) if is_volume(path) else _MASK_ENDING.search(path.stem.lower()):
        return True
    return any(_MASK_FOLDER.fullmatch(letters(part)) for part in path.parent.parts)


def subject(path: Path) -> str:
    """Return the part of a file's name that a scan shares with its mask."""
    if is_volume(path):
        return VOLUME_ENDING.sub("", split_role(path.name)[0]).lower().strip("-_. ")
    return _MASK_ENDING.sub("", path.stem.lower())


def pair_masks(scans: Iterable[Path], masks: Iterable[Path]) -> dict[Path, Path]:
    """Give each scan the mask of its name whose folders, `masks` aside, are also the scan's.

    All paths are relative to the dataset. If several masks fit, the most specific one wins.
    """
    filed = {(subject(mask), _place(mask)): mask for mask in masks}
    depths: dict[str, set[int]] = defaultdict(set)
    for name, place in filed:
        depths[name].add(len(place))
    pairs = {}
    for scan in scans:
        name = subject(scan)
        fits = (
            filed.get((name, place))
            for depth in sorted(depths.get(name, ()), reverse=True)
            for place in combinations(_place(scan), depth)
        )
        if mask := next(filter(None, fits), None):
            pairs[scan] = mask
    return pairs


def _place(path: Path) -> tuple[str, ...]:
    return tuple(
        sorted(
            LABEL_NAMES.find(part) or SPLIT_NAMES.find(part) or part
            for part in path.parent.parts
            if part not in ("..", "segmentation_task") and not _MASK_FOLDER.fullmatch(letters(part))
        )
    )
