"""Which rows each fit of a run learns from, and which it is judged on."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tumorsense.core.errors import DataError
from tumorsense.datasets.duplicates.thumbnails import Thumbnails
from tumorsense.datasets.rows import Row
from tumorsense.datasets.splits import Fold, patient_folds, source_folds, training_split


class Rounds(NamedTuple):
    """The fits of a run.

    Attributes:
        folds: Each gives held-out answers, which calibrate the model.
        final: The rows of one more fit, whose weights are kept. If None, the only fold's are.
        notes: Sentences that say how the rows were chosen.
    """

    folds: list[Fold]
    final: list[Row] | None
    notes: list[str]


def plan_rounds(
    rows: Sequence[Row],
    thumbnails: Thumbnails,
    folds: int | Literal["source"] | None,
    leave_out: Sequence[str],
    seed: int,
) -> Rounds:
    """Arrange one split, or folds and then a final fit on every row.

    A source in `leave_out` gets a fold without it. Where there are no other folds, that fold also
    holds out the validation split, so that a single fit answers for new patients and a new source.
    """
    if folds == "source":
        return Rounds(source_folds(rows, thumbnails), list(rows), [])
    sources = (
        [f for f in source_folds(rows, thumbnails) if f.name in leave_out] if leave_out else []
    )
    if folds:
        return Rounds([*sources, *patient_folds(rows, thumbnails, folds, seed)], list(rows), [])
    split = training_split(rows, thumbnails, seed)
    if not sources:
        return Rounds([Fold("", split.train, split.val)], None, split.notes)
    train, combined = set(split.train), []
    for fold in sources:
        if not (own := [row for row in fold.train if row in train]):
            raise DataError(f"{fold.name} cannot be left out: nothing else is marked train.")
        combined.append(Fold(fold.name, own, list(dict.fromkeys([*fold.val, *split.val]))))
    return Rounds(combined, list(rows), split.notes)


def absent_sources(train: Sequence[Row], rows: Sequence[Row]) -> set[str]:
    """Return the sources of `rows` that a fit never sees."""
    return {row.source for row in rows} - {row.source for row in train} - {""}
