"""Decoding the best series of an exam, for work that needs only one."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from itertools import permutations

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam, Series
from tumorsense.core.scan import Choice, Scan, Skipped
from tumorsense.readers.series.enhancement import enhanced, thumbnail
from tumorsense.readers.series.select import KINDS

_MOST_COMPARED = 4  # Series that are decoded to settle the choice.


def read_main(exam: Exam) -> tuple[Series, Scan]:
    """Decode the best series that can be read, and say why each other was left.

    Raises:
        ReadError: If the exam is refused, or none of its structural series can be read.
    """
    if exam.refusal:
        raise ReadError(f"{exam.name}: {exam.refusal}")
    errors: dict[Series, ReadError] = {}
    refused: dict[Series, Scan] = {}

    @lru_cache(2)
    def read(series: Series) -> Scan | None:
        try:
            scan = series.read()
        except ReadError as error:
            errors[series] = error
            return None
        if scan.refusal:
            refused[series] = scan
        return None if scan.refusal else scan

    suited = [one for one in exam.structural if exam.requested or not one.named_as]
    while left := [one for one in suited if one not in errors and one not in refused]:
        best, why = _choose(left, read)
        if scan := read(best):
            break
    else:
        if errors:
            raise next(iter(errors.values()))
        best, scan = next(iter(refused.items()))
    if exam.requested or not suited[1:]:
        why = "was asked for" if exam.requested else "is the only series suited to analysis"
    failed = {one: scan.refusal for one, scan in refused.items()} | errors
    others = [
        Skipped(one.label, str(failed.get(one) or one.named_as or _passed_over(one, best)))
        for one in exam.structural
        if one is not best
    ]
    choice = Choice(best.label, f"{best.label} {why}.")
    chosen = choice if exam.is_dicom or sum(bool(one.keys) for one in exam.series) > 1 else None
    return best, replace(scan, skipped=(*scan.skipped, *others, *exam.skipped), series=chosen)


def _choose(ranked: list[Series], read: Callable[[Series], Scan | None]) -> tuple[Series, str]:
    """Return the best, and the end of a sentence that says why."""
    first = ranked[0]
    peers = [one for one in ranked if one.minor == first.minor]
    if first.sequence == "t1c":
        # Some scanners stamp the agent on every series, those before the injection too.
        unsure = [one for one in peers if one.sequence == "t1c" and one.protocol == first.protocol]
    else:
        unsure = [one for one in peers if one.sequence in ("t1", None) and one.contrast is None]
    small = cache(lambda one: thumbnail(scan.pixels) if (scan := read(one)) else None)
    for after, before in permutations(unsure[:_MOST_COMPARED], 2):
        if after.protocol and after.protocol == before.protocol:
            late, early = small(after), small(before)
            if late is not None and early is not None and enhanced(late, early):
                return after, f"is contrast T1: it enhances where {before.label} does not"
    why = f"is {KINDS[first.sequence]}"
    if first.sequence != "t1c":
        why += ", and no full series is known to be contrast T1"
    if any(one.sequence == first.sequence for one in peers[1:]):
        why += "; of its kind it is the best by coverage, then slice spacing, then lateness"
    return first, why


def _passed_over(series: Series, best: Series) -> str:
    if series.minor and not best.minor:
        return "It has few slices, is a screen capture, or is not of the head."
    return f"It is {KINDS[series.sequence]}, and another series was chosen."
