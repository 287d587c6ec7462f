"""Rows that belong together: copies of a picture, and slices of a patient."""

from collections.abc import Hashable, Sequence
from typing import Literal

from scipy.cluster.hierarchy import DisjointSet

from tumorsense.datasets.duplicates.copies import Duplicates, find_duplicates
from tumorsense.datasets.duplicates.thumbnails import Thumbnails
from tumorsense.datasets.rows import Row

Leak = Literal["copy", "patient"]

EARLIER = {"val": ("train", ""), "test": ("train", "val", "")}
"""The splits that a split must share nothing with. Rows without a split are trained on."""


def find_leaks(rows: Sequence[Row], split: str, thumbnails: Thumbnails) -> dict[Row, Leak]:
    """Name the rows of a split that have a copy, or else their patient, in an earlier split.

    Args:
        rows: The whole dataset.
        split: `val` is checked against `train`, and `test` against both. Others never leak.
        thumbnails: From `read_thumbnails`.
    """
    rows = [row for row in rows if row.split in (split, *EARLIER.get(split, ()))]
    if split not in EARLIER or all(row.split == split for row in rows):
        return {}
    return leaks_among(rows, split, find_duplicates([thumbnails.get(row) for row in rows]).picture)


def leaks_among(rows: Sequence[Row], split: str, pictures: Sequence[int]) -> dict[Row, Leak]:
    """Do the same, given each row's picture."""
    pairs = list(zip(rows, pictures, strict=True))
    seen = {picture for row, picture in pairs if row.split in EARLIER[split]}
    # A patient has been seen through any copy of their slice, whatever that copy is filed under.
    patients = {row.person for row, picture in pairs if row.patient and picture in seen}
    return {
        row: "copy" if picture in seen else "patient"
        for row, picture in pairs
        if row.split == split and (picture in seen or row.person in patients)
    }


def possible_leaks(rows: Sequence[Row], split: str) -> set[Row]:
    """Return the rows of a split whose patient's ID is in an earlier one, whatever the source."""
    earlier = {row.patient for row in rows if row.split in EARLIER.get(split, ())} - {""}
    return {row for row in rows if row.split == split and row.patient in earlier}


def groups_of(rows: Sequence[Row], duplicates: Duplicates) -> list[int]:
    """Return the groups that a split must keep whole.

    Neighbouring slices stand in for a patient only where one is not named. An ID that two sources
    both use stays together even if it may mean two people, which costs nothing.
    """
    unnamed = {at for row, at in zip(rows, duplicates.cluster, strict=True) if not row.patient}
    clusters = [at if at in unnamed else "" for at in duplicates.cluster]
    return join([row.patient for row in rows], duplicates.picture, clusters)


def join(*columns: Sequence[Hashable]) -> list[int]:
    """Group the positions that share a value in any column, and name each group by its first.

    Empty text is shared with nothing.
    """
    positions = range(len(columns[0]))
    sets = DisjointSet(positions)
    for column in columns:
        first: dict[Hashable, int] = {}
        for position, value in enumerate(column):
            if value != "":
                sets.merge(position, first.setdefault(value, position))
    names: dict[int, int] = {}
    return [names.setdefault(sets[position], position) for position in positions]
