"""Which series of an exam are read, and in what order: contrast T1, FLAIR, plain T1, T2."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam, Series
from tumorsense.core.scan import Skipped
from tumorsense.readers.names import split_role, unique
from tumorsense.readers.series import sequences

KINDS: dict[str | None, str] = {
    "t1c": "contrast T1",
    "flair": "FLAIR",
    "t1": "T1",
    "t2": "T2",
    None: "of unknown weighting",
    "other": "neither T1, T2 nor FLAIR",
}
"""What to call each `Series.sequence`, the best first."""

_MOST_LISTED = 20


def ranked(found: Iterable[Series]) -> tuple[Series, ...]:
    """Give each series a label and a key of its own, and put the best first."""
    series = list(found)
    uses = Counter(key for one in series if not one.unusable for key in set(one.keys))
    taken: Counter[str] = Counter()
    series = [
        replace(
            one,
            label=unique(one.label, taken),
            key=min(filter(None, one.keys), key=uses.__getitem__, default=""),
        )
        for one in series
    ]
    return tuple(sorted(series, key=_rank, reverse=True))


def select(exam: Exam, wanted: str | int | None = None) -> Exam:
    """Settle which series are structural, or why there is none.

    Raises:
        ReadError: If no series is the `wanted` one.
    """
    if wanted is None:
        asked = exam.series
        structural = [one for one in asked if not (one.unusable or one.on_request)]
        # A name may refuse a study, but never leaves out a series of one that could be cleared.
        if all(one.named_as for one in structural):
            structural = []
    else:
        asked = _matching(exam, str(wanted).strip())
        structural = [one for one in asked if not one.unusable]
    labels = {one.label for one in exam.series}
    left = [
        Skipped(one.label, _against(one) or "Another series was asked for.")
        for one in exam.series
        if one not in structural
    ]
    return replace(
        exam,
        structural=tuple(structural),
        requested=wanted is not None,
        refusal=None if structural else _refusal(asked),
        skipped=(*left, *(one for one in exam.skipped if one.what not in labels)),
    )


def _rank(series: Series) -> tuple[object, ...]:
    against = series.companion, series.unusable, series.on_request, series.named_as, series.minor
    return *(not one for one in against), -list(KINDS).index(series.sequence), series.merit


def _against(series: Series) -> str | None:
    return series.unusable or series.on_request or series.named_as


def _refusal(asked: Sequence[Series]) -> str | None:
    main = [one for one in asked if not one.companion] or asked
    why = _against(main[0])
    if any(_against(one) != why for one in main):
        return f"No series in it suits analysis. {main[0].label}: {why}"
    return why


def _matching(exam: Exam, wanted: str) -> tuple[Series, ...]:
    text = wanted.casefold()
    rest, role = split_role(text)
    sequence = None if rest else sequences.sequence(role)
    # A mistyped number must not select `T1` or `3D`, nor `t1` the file `a_t1ce.nii`.
    in_part = not text.isdigit() and (exam.is_dicom or not sequence)
    matches = (
        [one for one in exam.series if wanted in one.keys]
        or [one for one in exam.series if text == one.description.casefold()]
        or [one for one in exam.series if in_part and text in one.description.casefold()]
        or [one for one in exam.series if sequence and one.sequence == sequence]
    )
    if not matches:
        labels = [one.label for one in sorted(exam.series, key=lambda one: one.number or 0)]
        listed = "; ".join(labels[:_MOST_LISTED]) + ("; and more" if labels[_MOST_LISTED:] else "")
        name = "The study" if exam.is_dicom else exam.path
        raise ReadError(f"{name} has no series {wanted!r}. It has: {listed}.")
    return tuple(matches)
