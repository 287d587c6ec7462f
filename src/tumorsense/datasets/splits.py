"""Splits and folds that keep each patient, and all copies of a picture, on one side."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError
from tumorsense.datasets.duplicates.copies import find_duplicates
from tumorsense.datasets.duplicates.thumbnails import Thumbnails
from tumorsense.datasets.groups import groups_of, join, leaks_among, possible_leaks
from tumorsense.datasets.rows import Row

_FOLDS_OF_A_SPLIT = 7  # One of them is 14%.
_NEW_SHARES = {"train": 5, "val": 1, "test": 1}
_NO_PATIENTS = (
    "Some files name no patient, so one patient's other views may be on both sides "
    "and flatter the validation score. A table with a `patient` column prevents that."
)


class TrainingSplit(NamedTuple):
    """The rows to fit on, the rows to validate on, and sentences that say how they were chosen."""

    train: list[Row]
    val: list[Row]
    notes: list[str]


class Fold(NamedTuple):
    """One round of cross-validation. Its name is its number, from 1, or the source left out."""

    name: str
    train: list[Row]
    val: list[Row]


def training_split(rows: Sequence[Row], thumbnails: Thumbnails, seed: int = 0) -> TrainingSplit:
    """Return the given split less its leaked `val` rows, or else a grouped, stratified one.

    `test` rows are in neither part.

    Args:
        rows: The whole dataset.
        thumbnails: From `read_thumbnails`. Those of `test` rows are not needed.
        seed: Chooses among the grouped splits.
    """
    rows = [row for row in rows if row.split != "test"]
    train = [row for row in rows if row.split != "val"]
    if not train:
        raise DataError("There is nothing to train on: every row is marked val or test.")
    duplicates = find_duplicates([thumbnails.get(row) for row in rows])
    notes = []
    caveats = [] if all(row.identified for row in rows) else [_NO_PATIENTS]
    if given := [row for row in rows if row.split == "val"]:
        if unmarked := sum(not row.split for row in train):
            notes.append(f"{unmarked:,} files have no split and are used for training.")
        leaks = leaks_among(rows, "val", duplicates.picture)
        if kinds := Counter(leaks[row] for row in given if row in leaks):
            notes.append(
                f"{kinds.total():,} of {len(given):,} validation files leak from training and are "
                f"left out of validation: {kinds['copy']:,} have a copy there, and "
                f"{kinds['patient']:,} more share a patient."
            )
        if possible := possible_leaks(rows, "val") - leaks.keys():
            caveats.append(
                f"{len(possible):,} validation files have a patient ID that another source uses in "
                "training. They count as other people; if they are not, they leak."
            )
        if val := [row for row in given if row not in leaks]:
            return TrainingSplit(train, val, notes + caveats)
    labels, shares = [row.label for row in rows], {"train": 6, "val": 1}
    parts = grouped_split(labels, groups_of(rows, duplicates), shares, seed)
    train, val = (
        [row for row, part in zip(rows, parts, strict=True) if part == name] for name in shares
    )
    if not val:
        raise DataError(
            "No validation split can be made: each label has only one patient or picture. "
            "Add scans of more patients."
        )
    notes.append(
        f"Made a new split: {len(train):,} files for training and {len(val):,} for validation, "
        "keeping patients, copies and neighbouring slices together."
    )
    return TrainingSplit(train, val, notes + caveats)


def patient_folds(
    rows: Sequence[Row], thumbnails: Thumbnails, count: int = 5, seed: int = 0
) -> list[Fold]:
    """Validate on each row once, with each label spread evenly. `test` rows are in no fold."""
    rows = [row for row in rows if row.split != "test"]
    groups = groups_of(rows, find_duplicates([thumbnails.get(row) for row in rows]))
    if not 2 <= count <= len(set(groups)):
        raise DataError(
            f"{count} folds cannot be made: there must be at least two, and no more than the "
            f"{len(set(groups)):,} patients or distinct pictures outside the test split."
        )
    held = fold_numbers([row.label for row in rows], groups, count, seed)
    return [
        Fold(
            str(number + 1),
            [row for row, at in zip(rows, held, strict=True) if at != number],
            [row for row, at in zip(rows, held, strict=True) if at == number],
        )
        for number in range(count)
    ]


def source_folds(rows: Sequence[Row], thumbnails: Thumbnails) -> list[Fold]:
    """Leave each source out in turn, with its patients and copies that other sources hold.

    `test` rows are in no fold, and rows without a source are only trained on.
    """
    rows = [row for row in rows if row.split != "test"]
    if len(sources := sorted({row.source for row in rows} - {""})) < 2:
        raise DataError(
            "Folds by source need two sources or more outside the test split. "
            "Give a table with a source or site column, or name it with --column source=NAME."
        )
    pictures = find_duplicates([thumbnails.get(row) for row in rows]).picture
    group = dict(zip(rows, join([row.person for row in rows], pictures), strict=True))
    folds = []
    for source in sources:
        val = [row for row in rows if row.source == source]
        held = {group[row] for row in val}
        if not (train := [row for row in rows if group[row] not in held]):
            raise DataError(f"{source} cannot be left out: it shares all the others' patients.")
        folds.append(Fold(source, train, val))
    return folds


def repaired_split(
    labels: Sequence[str], groups: Sequence[int], given: Sequence[Set[str]]
) -> list[str]:
    """Keep each group that lies in one split, and deal the others anew to restore the shares.

    Args:
        labels: One for each item.
        groups: What must stay whole.
        given: For each item, the splits that hold it. With no `val` or `test`, all is dealt.
    """
    if not any(splits - {"train"} for splits in given):
        return grouped_split(labels, groups, _NEW_SHARES)
    places: dict[int, set[str]] = defaultdict(set)
    for group, splits in zip(groups, given, strict=True):
        places[group] |= splits
    parts = ["" if len(places[group]) > 1 else min(places[group]) for group in groups]
    if not (free := [at for at, part in enumerate(parts) if not part]):
        return parts
    held, kept = Counter(split for splits in given for split in splits), Counter(parts)
    lacking = {name: held[name] * len(parts) / held.total() - kept[name] for name in _NEW_SHARES}
    seventh = len(parts) / _FOLDS_OF_A_SPLIT
    if not held["val"] and lacking["train"] >= seventh:
        lacking |= {"train": lacking["train"] - seventh, "val": seventh}
    shares = {name: count for name, count in lacking.items() if count > 0}
    dealt = grouped_split([labels[at] for at in free], [groups[at] for at in free], shares)
    for at, part in zip(free, dealt, strict=True):
        parts[at] = part
    return parts


def fold_numbers(
    labels: Sequence[str], groups: Sequence[int] | Sequence[str], count: int, seed: int = 0
) -> NDArray[np.intp]:
    """Deal whole groups to stratified folds. With fewer groups than folds, each gets its own."""
    from sklearn.model_selection import StratifiedGroupKFold

    held = np.unique(groups, return_inverse=True)[1]
    if held.max() < count:
        return held
    label = np.unique(labels, return_inverse=True)[1]
    if np.bincount(label).max() < count:  # Too few to stratify, which scikit-learn refuses.
        label[:] = 0
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of rare labels.
        for number, (_, inside) in enumerate(splitter.split(label, label, groups)):
            held[inside] = number
    return held


def grouped_split(
    labels: Sequence[str], groups: Sequence[int], shares: Mapping[str, float], seed: int = 0
) -> list[str]:
    """Name each item's part, keeping groups whole and each label near the wanted shares.

    Every part gets every label that has enough groups, earlier parts first.
    """
    bounds = np.cumsum(list(shares.values())) * _FOLDS_OF_A_SPLIT / sum(shares.values())
    folds = fold_numbers(labels, groups, _FOLDS_OF_A_SPLIT, seed)
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    part = np.searchsorted(bounds, folds[first] + 0.5)
    label = np.unique(labels, return_inverse=True)[1]
    sizes = np.zeros((len(first), label.max() + 1))
    np.add.at(sizes, (group, label), 1)
    _fill_gaps(part, sizes, len(shares))
    names = list(shares)
    return [names[index] for index in part[group]]


def _fill_gaps(part: NDArray[np.intp], sizes: NDArray[np.float64], parts: int) -> None:
    """Give a part that lacks a label the smallest group that another part can spare."""
    has = sizes > 0
    for needy, label in np.ndindex(parts, has.shape[1]):
        held = np.array([has[part == index].sum(axis=0) for index in range(parts)])
        spare = (part > needy) | ((held[part] > 1) | ~has).all(axis=1)
        offers = np.flatnonzero(spare & has[:, label])
        if not held[needy, label] and offers.size:
            part[offers[sizes[offers].sum(axis=1).argmin()]] = needy
