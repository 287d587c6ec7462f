"""From what each series shows to the evidence of the whole study."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from tumorsense.core import wording
from tumorsense.core.evidence import Concern, Evidence
from tumorsense.core.exam import Series
from tumorsense.core.labels import LabelSet
from tumorsense.runtime.volume.alignment import Aligned
from tumorsense.runtime.volume.series import Summary
from tumorsense.runtime.volume.survey import Survey

# Tumours show best, and types can best be told, on the first. None is a sequence in doubt.
_BEST_FIRST = ("t1c", "flair", "t2", None, "t1")


def rank(one: Summary) -> tuple[int, bool]:
    """Order series by how much they can tell, the best first."""
    return _BEST_FIRST.index(one.guess.sequence), not one.whole_brain


def agreeing(one: Aligned, series: Sequence[Aligned]) -> list[Aligned]:
    """Return a series with a finding, and then the others that have one in the same place."""
    found = (other for other in series if other is not one and other.findings.found)
    return [one, *(other for other in found if ((one.outline > 0) & (other.outline > 0)).any())]


def finding_evidence(
    survey: Survey, showing: Sequence[Aligned], unaligned: Container[Series], labels: LabelSet
) -> Evidence:
    """Take the type from the first series that shows a finding, and presence from the surest.

    Each further series is one more chance of a false alarm. So a finding that the others could
    have shown, and do not, must be strong to stand.
    """
    first, *others = showing
    evidence = first.findings.evidence
    if labels.negative and others:
        gain = max(one.findings.log_odds for one in showing) - first.findings.log_odds
        *types, negative = evidence.logits
        return replace(evidence, logits=(*(logit + gain for logit in types), negative))
    against = (
        one.whole_brain and not one.guess.insensitive and not (one.found and series in unaligned)
        for series, one in survey.read.items()
        if series is not first.series
    )
    if not first.findings.strong and any(against):
        text = f"The finding is faint, and only {first.series.label} shows it."
        return replace(evidence, concerns=(Concern("weak_finding", text), *evidence.concerns))
    return evidence


def clearing_evidence(survey: Survey, reference: Summary, labels: LabelSet) -> Evidence:
    """Judge a study in which nothing was found by its most doubtful series, and all concerns."""
    read = survey.read.values()
    concerns = [concern for series in survey.read for concern in _concerns_of(series, survey)]
    counted = [one for one in read if one.whole_brain] or [*read]
    if all(one.guess.insensitive for one in counted):
        guess = counted[0].guess
        text = wording.often_invisible(labels, guess.insensitive or "", guess.sequence)
        concerns.append(Concern("insensitive", text))
    logits = max(read, key=lambda one: one.log_odds).evidence.logits
    return Evidence(logits, reference.guess.relied_on, tuple(concerns), study=True)


def _concerns_of(series: Series, survey: Survey) -> Iterator[Concern]:
    """A slab casts no doubt where a series of the same kind covers the whole brain."""
    own = survey.read[series]
    covered = any(
        one.whole_brain
        and (one.guess.sequence, one.guess.named) == (own.guess.sequence, own.guess.named)
        for one in survey.read.values()
    )
    for kind, text in own.evidence.concerns:
        if kind != "partial_coverage" or not covered:
            yield Concern(kind, f"{series.label}: {text}" if len(survey.read) > 1 else text)
