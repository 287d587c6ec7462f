from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.copies import drawn_head, thumbnail_from
from tumorsense.core.errors import DataError
from tumorsense.datasets.groups import find_leaks
from tumorsense.datasets.rows import Row
from tumorsense.datasets.splits import (
    grouped_split,
    patient_folds,
    repaired_split,
    source_folds,
    training_split,
)

SHARES = {"train": 0.7, "val": 0.15, "test": 0.15}


def dataset(*described):
    """Make rows and thumbnails from (head's seed, patient, source, split)."""
    thumbnails = {}
    for at, (seed, patient, source, split) in enumerate(described):
        row = Row(Path(str(at)), "glioma", patient=patient, source=source, split=split)
        thumbnails[row] = thumbnail_from(drawn_head(seed).transpose(at % 7))
    return list(thumbnails), thumbnails


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), min_size=1, max_size=60))
def test_a_group_is_never_divided_and_training_has_every_label(items):
    labels, groups = zip(*items, strict=True)
    parts = grouped_split(labels, groups, SHARES)
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert {a for a, part in zip(labels, parts, strict=True) if part == "train"} == set(labels)


def test_each_label_is_shared_out_as_asked():
    labels = ["a"] * 200 + ["b"] * 40
    parts = grouped_split(labels, [at // 2 for at in range(240)], SHARES)
    counts = Counter(zip(labels, parts, strict=True))
    assert [counts[label, part] for label in "ab" for part in SHARES] == pytest.approx(
        [143, 29, 29, 29, 6, 6], abs=2
    )


def test_leaks_are_copies_or_patients_of_earlier_splits():
    rows, thumbnails = dataset(
        (0, "TCGA_4944", "a", "train"),
        (1, "12", "a", "val"),
        (0, "x", "b", "test"),
        (2, "x", "b", "test"),  # The patient was seen through the copy above.
        (3, "TCGA_4944", "b", "test"),
        (4, "12", "a", "test"),
        (5, "12", "b", "test"),  # Each collection has its own patient 12.
    )
    leaks = find_leaks(rows, "test", thumbnails)
    assert [leaks.get(row) for row in rows[2:]] == ["copy", "patient", "patient", "patient", None]
    assert find_leaks(rows, "val", thumbnails) == {}


def test_leaked_files_leave_a_given_validation_split():
    rows, thumbnails = dataset(
        (0, "", "", "train"), (0, "", "", "val"), (1, "", "", "val"), (2, "", "", "test")
    )
    train, val, notes = training_split(rows, thumbnails)
    assert (train, val) == ([rows[0]], [rows[2]])
    assert notes[0].startswith("1 of 2 validation files leak")


@pytest.mark.parametrize("seed", range(3))
def test_a_new_split_keeps_copies_and_patients_together(seed):
    copies = [(at // 2, "", "", "") for at in range(12)]
    patients = [(at + 10, str(at // 2), "ab"[at % 2], "") for at in range(12)]
    rows, thumbnails = dataset(*copies, *patients)
    train, val, _ = training_split(rows, thumbnails, seed)
    assert len(val) in (2, 4) and len(train) + len(val) == 24
    assert all((rows[at] in val) == (rows[at + 1] in val) for at in range(0, 24, 2))


def test_one_patient_cannot_be_split():
    with pytest.raises(DataError, match="more patients"):
        training_split(*dataset((0, "p", "", ""), (1, "p", "", "")))


def test_folds_validate_each_row_once_and_divide_no_patient_or_copy():
    copies = [(at // 2, "", "", "") for at in range(8)]
    patients = [(at + 10, str(at // 2), "", "val" * (at % 2)) for at in range(10)]
    rows, thumbnails = dataset(*copies, *patients, (40, "", "", "test"))
    folds = patient_folds(rows, thumbnails, 3)
    assert Counter(row for fold in folds for row in fold.val) == Counter(rows[:-1])
    for _, train, val in folds:
        assert (len(train), len(val)) == (12, 6)
        assert all((rows[at] in val) == (rows[at + 1] in val) for at in range(0, 18, 2))
    assert folds == patient_folds(rows, thumbnails, 3) != patient_folds(rows, thumbnails, 3, seed=1)
    with pytest.raises(DataError, match="no more than the 9 patients"):
        patient_folds(rows, thumbnails, 10)


def test_a_left_out_source_takes_its_patients_and_copies_out_of_training():
    rows, thumbnails = dataset(
        (0, "TCGA_4944", "a", ""),
        (1, "12", "a", ""),
        (1, "", "b", ""),
        (2, "TCGA_4944", "b", ""),
        (3, "12", "b", ""),
        (4, "", "", ""),
    )
    first, second = source_folds(rows, thumbnails)
    assert first == ("a", rows[4:], rows[:2])
    assert second == ("b", rows[5:], rows[2:5])
    with pytest.raises(DataError, match="two sources"):
        source_folds(rows[:2], thumbnails)


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(list(SHARES))), min_size=1))
def test_a_given_split_is_kept_wherever_it_does_not_leak(items):
    groups, splits = zip(*items, (13, "test"), strict=True)
    parts = repaired_split(["a"] * len(groups), groups, [{split} for split in splits])
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    places = Counter(group for group, _ in set(items))
    assert all(a == b for g, a, b in zip(groups, splits, parts, strict=True) if places[g] <= 1)


def test_a_split_by_slice_is_dealt_anew_in_its_own_shares_with_a_validation_part():
    given = [{"test" if at % 7 < 2 else "train"} for at in range(196)]
    parts = repaired_split(["a"] * 196, [at // 7 for at in range(196)], given)
    assert Counter(parts) == {"train": 112, "val": 28, "test": 56}
