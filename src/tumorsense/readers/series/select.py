"""Choosing the series to analyse: contrast T1, then FLAIR, plain T1, T2 and the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import permutations

import numpy as np

from tumorsense.core.errors import ReadError
from tumorsense.core.labels import SEQUENCES
from tumorsense.core.scan import Scan, Series, Skipped
from tumorsense.readers.series.candidates import Candidate
from tumorsense.readers.series.enhancement import enhanced, sketch
from tumorsense.readers.series.sequences import Weighting

SequenceHint = Callable[[Scan], Sequence[float]]
"""Gives a volume's probabilities of SEQUENCES: (t1, t1c, flair)."""

_KINDS: dict[Weighting | None, str] = {  # Best first.
    "t1c": "contrast T1",
    "flair": "FLAIR",
    "t1": "T1",
    "t2": "T2",
    None: "of unknown weighting",
    "other": "neither T1, T2 nor FLAIR",
}
_MOST_COMPARED = 4  # Series that are decoded to settle the choice.
_CLEAR_LEAD = 0.2  # In the hint's probability. Within it, the headers' order stands.
_MOST_LISTED = 20


class _UnreadableError(Exception):
    def __init__(self, candidate: Candidate, cause: ReadError) -> None:
        self.candidate, self.cause = candidate, cause


def read_best(
    name: str,
    candidates: Sequence[Candidate],
    skipped: Iterable[Skipped],
    series: str | int | None,
    hint: SequenceHint | None,
) -> Scan:
    """Decode the best series, or the one asked for, and say why each other was left.

    If none is suited, the scan is refused. If those suited are unreadable, ReadError is raised.
    """
    asked = candidates if series is None else _matching(name, candidates, str(series).strip())
    left = {one: why for one in candidates if (why := one.unusable or one.doubt)}
    suited = [one for one in asked if not (one.unusable if series is not None else one in left)]
    suited.sort(
        key=lambda one: (one not in left, not one.minor, -_rank(one), one.merit), reverse=True
    )
    errors: list[ReadError] = []
    while suited:
        try:
            best, why, scan = _choose(suited, hint)
        except _UnreadableError as failure:
            errors.append(failure.cause)
            left[failure.candidate] = str(failure.cause)
            suited.remove(failure.candidate)
            continue
        if scan.refusal and suited[1:]:
            left[best] = scan.refusal
            suited.remove(best)
            continue
        if series is not None:
            why = "was asked for"
        elif not suited[1:]:
            why = "is the only series suited to analysis"
        others = [
            Skipped(one.label, left.get(one) or _passed_over(one, best, one in asked))
            for one in candidates
            if one is not best
        ]
        notes = (*_condensed(scan.skipped), *dict.fromkeys(others), *_condensed(skipped))
        chosen = Series(best.description, f"{best.label} {why}.", _options(best, candidates))
        return replace(scan, name=name, skipped=notes, series=chosen)
    if errors:
        raise errors[0]
    main = [one for one in asked if not one.aside] or asked
    refusal = left[main[0]]
    if any(left[one] != refusal for one in main):
        refusal = f"No series in it suits analysis. {main[0].label}: {refusal}"
    others = [Skipped(one.label, why) for one, why in left.items()]
    notes = (*dict.fromkeys(others), *_condensed(skipped))
    sources = (main[0].source,) if main[0].source else ()
    return Scan(np.zeros((1, 1), np.uint8), name, refusal=refusal, skipped=notes, dicom=sources)


def _options(best: Candidate, candidates: Sequence[Candidate]) -> tuple[tuple[str, str], ...]:
    uses = Counter(key for one in candidates if not one.unusable for key in set(one.keys))
    return tuple(
        (min(filter(None, one.keys), key=uses.__getitem__), one.label)
        for one in dict.fromkeys([best, *candidates])
        if one is best or not (one.unusable or one.doubt)
    )


def _matching(name: str, candidates: Sequence[Candidate], wanted: str) -> list[Candidate]:
    text = wanted.casefold()
    matches = (
        [one for one in candidates if wanted in one.keys]
        or [one for one in candidates if text == one.description.casefold()]
        # A mistyped number must not select `T1` or `3D`.
        or [one for one in candidates if text in one.description.casefold() and not text.isdigit()]
    )
    if not matches:
        labels = list(dict.fromkeys(one.label for one in candidates))
        listed = "; ".join(labels[:_MOST_LISTED]) + ("; and more" if labels[_MOST_LISTED:] else "")
        raise ReadError(f"{name} has no series {wanted!r}. It has: {listed}.")
    return matches


def _rank(candidate: Candidate) -> int:
    return list(_KINDS).index(candidate.kind)


def _choose(ranked: list[Candidate], hint: SequenceHint | None) -> tuple[Candidate, str, Scan]:
    """Return the best, the end of a sentence that says why, and its pixels."""
    load = lru_cache(2)(_load)
    first = ranked[0]
    peers = [one for one in ranked if one.minor == first.minor]
    if first.kind == "t1c":
        # Some scanners stamp the agent on every series, those before the injection too.
        unsure = [one for one in peers if one.kind == "t1c" and one.protocol == first.protocol]
    else:
        unsure = [one for one in peers if one.kind in ("t1", None) and one.contrast is not False]
    unsure = unsure[:_MOST_COMPARED] if peers[1:] else []

    sketched = cache(lambda one: sketch(load(one).pixels))
    for after, before in permutations(unsure, 2):
        if after.protocol == before.protocol and enhanced(sketched(after), sketched(before)):
            return after, f"is contrast T1: it enhances where {before.label} does not", load(after)
    if hint and (first.kind != "t1c" or unsure[1:]):
        odds = {one: dict(zip(SEQUENCES, hint(load(one)), strict=True)) for one in unsure}
        for kind in ("t1c", "flair"):
            likely = {
                one: odds[one][kind]
                for one in unsure
                if odds[one][kind] > 0.5 and (kind == "t1c" or one.kind is None)
            }
            for one, probability in likely.items():
                if probability > max(likely.values()) - _CLEAR_LEAD:
                    return one, f"looks like {_KINDS[kind]} to the model", load(one)
            if first.kind in ("t1c", "flair"):
                break
    why = f"is {_KINDS[first.kind]}"
    if first.kind != "t1c":
        why += ", and no full series is known to be contrast T1"
    if any(one.kind == first.kind for one in peers[1:]):
        why += "; of its kind it is the best by coverage, then slice spacing, then lateness"
    return first, why, load(first)


def _load(candidate: Candidate) -> Scan:
    try:
        return candidate.load()
    except ReadError as error:
        raise _UnreadableError(candidate, error) from None


def _passed_over(candidate: Candidate, best: Candidate, asked: bool) -> str:
    if not asked:
        return "Another series was asked for."
    if candidate.minor and not best.minor:
        return "It has few slices, is a screen capture, or is not of the head."
    return f"It is {_KINDS[candidate.kind]}, and another series was chosen."


def _condensed(skipped: Iterable[Skipped]) -> list[Skipped]:
    """List the first few that have one reason, and count the rest."""
    counts: Counter[str] = Counter()
    listed = []
    for one in skipped:
        counts[one.why] += 1
        if counts[one.why] <= _MOST_LISTED:
            listed.append(one)
    more = {why: count - _MOST_LISTED for why, count in counts.items() if count > _MOST_LISTED}
    return listed + [Skipped(f"{count:,} more", why) for why, count in more.items()]
