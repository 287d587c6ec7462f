"""Splits that keep each patient, and all copies of a picture, on one side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError
from tumorsense.datasets.duplicates.copies import Kinship, find_kin
from tumorsense.datasets.duplicates.thumbnails import Sketches
from tumorsense.datasets.groups import join, leaks_among
from tumorsense.datasets.rows import Row

_OWN_SHARES = {"train": 0.85, "val": 0.15}
_NO_PATIENTS = (
    "Some files name no patient, so one patient's other views may be on both sides "
    "and flatter the validation score. A table with a `patient` column prevents that."
)


class TrainingSplit(NamedTuple):
    """The rows to fit on, the rows to validate on, and sentences that say how they were chosen."""

    train: list[Row]
    val: list[Row]
    notes: list[str]


def training_split(rows: Sequence[Row], sketches: Sketches, seed: int = 0) -> TrainingSplit:
    """Return the given split less its leaked `val` rows, or else a grouped, stratified one.

    `test` rows are in neither part.

    Args:
        rows: The whole dataset.
        sketches: From `sketch_rows`. Those of `test` rows are not needed.
        seed: Chooses among the grouped splits.
    """
    rows = [row for row in rows if row.split != "test"]
    train = [row for row in rows if row.split != "val"]
    if not train:
        raise DataError("There is nothing to train on: every row is marked val or test.")
    kin = find_kin([sketches.get(row) for row in rows])
    notes = []
    caveats = [] if all(row.identified for row in rows) else [_NO_PATIENTS]
    if given := [row for row in rows if row.split == "val"]:
        if unmarked := sum(not row.split for row in train):
            notes.append(f"{unmarked:,} files have no split and are used for training.")
        leaks = leaks_among(rows, "val", kin.picture)
        if kinds := Counter(leaks[row] for row in given if row in leaks):
            notes.append(
                f"{kinds.total():,} of {len(given):,} validation files leak from training and are "
                f"left out of validation: {kinds['copy']:,} have a copy there, and "
                f"{kinds['patient']:,} more share a patient."
            )
        if val := [row for row in given if row not in leaks]:
            return TrainingSplit(train, val, notes + caveats)
    parts = grouped_split([row.label for row in rows], groups_of(rows, kin), _OWN_SHARES, seed)
    train, val = (
        [row for row, part in zip(rows, parts, strict=True) if part == name] for name in _OWN_SHARES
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


def groups_of(rows: Sequence[Row], kin: Kinship) -> list[int]:
    """Return the groups that a split must keep whole.

    Likeness stands in for a patient only where one is not named. An ID that two sources both use
    stays together even if it may mean two people, which costs nothing.
    """
    unnamed = {family for row, family in zip(rows, kin.family, strict=True) if not row.patient}
    families = [family if family in unnamed else "" for family in kin.family]
    return join([row.patient for row in rows], kin.picture, families)


def grouped_split(
    labels: Sequence[str], groups: Sequence[int], shares: Mapping[str, float], seed: int = 0
) -> list[str]:
    """Name each item's part, keeping groups whole and each label near the wanted shares.

    Every part gets every label that has enough groups, earlier parts first.
    """
    group = np.unique(groups, return_inverse=True)[1]
    label = np.unique(labels, return_inverse=True)[1]
    sizes = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(sizes, (group, label), 1)
    wanted = np.outer(list(shares.values()), sizes.sum(axis=0))
    order = np.random.default_rng(seed).permutation(len(sizes))
    # Groups too large for the smallest part go first, while the others can still make up for them.
    order = order[np.argsort((sizes[order] <= wanted.min(axis=0)).all(axis=1), kind="stable")]
    filled = np.zeros_like(wanted)
    part = np.zeros(len(sizes), np.intp)
    for index in order:
        # Sainte-Laguë's rule, which is fair to small and large parts alike.
        part[index] = ((filled + sizes[index] / 2) / wanted @ sizes[index]).argmin()
        filled[part[index]] += sizes[index]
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
