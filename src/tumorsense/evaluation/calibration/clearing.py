"""The bar that the negative label must reach to be `ok`, on each sequence.

Every function here takes outcomes that were decided with no thresholds, so `cleared` says that
nothing but the bar stands in the way.
"""

from collections.abc import Collection, Mapping, Sequence
from statistics import median

import numpy as np
from scipy.special import logit

from tumorsense.evaluation.calibration.aims import (
    CANDIDATES,
    by_aim,
    lowest,
    share_above,
    shrunk,
)
from tumorsense.evaluation.calibration.weights import weighted_share
from tumorsense.evaluation.outcomes import Outcome, count_patients, grouped
from tumorsense.evaluation.statistics import exact_interval
from tumorsense.models.spec import Calibration
from tumorsense.runtime.status import presence

type Bars = dict[str | None, float | None]
"""A threshold for each sequence, and under None for one in doubt. None is never `ok`."""

PROVEN_SAFE = 0.03
"""A lower bar must clear fewer tumours than this, with 95% confidence. That takes 99 patients."""

_ONE_SEQUENCE = 2  # How many times the overall aim a single sequence may miss.
_LOWEST_NEW = 0.8
_FEWEST_ALONE = 20
_MOST_UNSEEN = 0.05


def clearing_bars(
    outcomes: Sequence[Outcome],
    start: Mapping[str | None, float | None],
    noisy: Collection[str] = (),
    new: bool = False,
) -> Bars:
    """Raise each bar until few enough tumours are cleared. Lower one only where that is proven.

    Args:
        new: Whether the start is a mere default. It then gives way to the aims, if there are enough
            patients to measure those.
    """
    tumors = [o for o in outcomes if o.has_tumor]
    bars = {key: _lowest_allowed(_on(key, tumors), bar) for key, bar in start.items()}
    if new and _could_prove(len(_named_patients(tumors))):
        bars = dict.fromkeys(start, _LOWEST_NEW)
    groups = by_aim(_showing_their_lesion(outcomes, noisy), noisy)

    def raise_bar(key: str | None, needed: float, evidence: Sequence[Outcome]) -> None:
        if (bar := bars[key]) is not None and needed > bar:
            prior = start[key] or needed
            bars[key] = needed if needed <= prior else max(bar, shrunk(needed, prior, evidence))

    for aim, group in groups.items():
        one_bar = lowest(share_above(group, [o.cleared for o in group]) <= aim.cleared)
        for key in bars:
            if count_patients(_on(key, tumors)) < _FEWEST_ALONE:
                raise_bar(key, one_bar, group)
            if own := _on(key, group):
                missed = share_above(own, [o.cleared for o in own])
                raise_bar(key, lowest(missed <= _ONE_SEQUENCE * aim.cleared), own)
    # Then the sequences that are not known to meet the aim share one bar, for the whole to meet it.
    for aim, group in groups.items():
        missed_now = {o for o in group if o.cleared and _reaches(o, bars[o.evidence.sequence])}
        met = {
            key
            for key in bars
            if count_patients(own := _on(key, group)) >= _FEWEST_ALONE
            and weighted_share(own, [o in missed_now for o in own]) <= aim.cleared
        }
        staying = {o for o in missed_now if o.evidence.sequence in met}
        missed = share_above(group, [o in missed_now and o not in staying for o in group])
        needed = lowest(
            missed + weighted_share(group, [o in staying for o in group]) <= aim.cleared
        )
        for key in bars.keys() - met:
            raise_bar(key, needed, group)
    return bars


def no_easier(bar: float | None, before: Calibration, after: Calibration) -> float | None:
    """Return a bar that is no lower, and that new scales do not make easier to reach."""
    if bar is None:
        return None
    log_odds = (logit(1 - bar) - before.presence_bias) / before.presence_scale
    return max(bar, round(1 - float(presence(log_odds, after)), 9))


def _reaches(outcome: Outcome, bar: float | None) -> bool:
    return bar is not None and outcome.confidence >= bar


def _on(sequence: str | None, outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [o for o in outcomes if o.evidence.sequence == sequence]


def _named_patients(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    """Slices that name no patient could all be of one, so they prove nothing."""
    return [*grouped([o for o in outcomes if o.row.identified], lambda o: o.patient).values()]


def _could_prove(patients: int, missed: float = 0) -> bool:
    return exact_interval(missed, patients, level=0.9)[1] <= PROVEN_SAFE


def _lowest_allowed(tumors: Sequence[Outcome], start: float | None) -> float | None:
    patients = _named_patients(tumors)
    if not _could_prove(len(patients)):
        return start
    missed = np.mean([share_above(own, [o.cleared for o in own]) for own in patients], axis=0)
    for bar, share in zip(CANDIDATES.tolist(), missed.tolist(), strict=True):
        if _could_prove(len(patients), share):
            return bar if start is None else min(bar, start)
    return start


def _showing_their_lesion(outcomes: Sequence[Outcome], noisy: Collection[str]) -> list[Outcome]:
    """Return the tumours, less a noisy source's few that look clearer than most healthy scans.

    Such a source labels a case, and not each slice. No bar could stop those slices from being
    cleared without stopping the healthy ones.
    """
    unseen: set[Outcome] = set()
    doubtful = [o for o in outcomes if o.row.source in noisy]
    for own in grouped(doubtful, lambda o: f"{o.source_left_out} {o.row.source}").values():
        tumors = sorted((o for o in own if o.has_tumor), key=_clearness, reverse=True)
        typical = median([_clearness(o) for o in own if not o.has_tumor] or [1.0])
        clearest = tumors[: int(_MOST_UNSEEN * len(tumors))]
        unseen.update(o for o in clearest if _clearness(o) > typical and not o.row.mask)
    return [o for o in outcomes if o.has_tumor and o not in unseen]


def _clearness(outcome: Outcome) -> float:
    return outcome.verdict.probabilities.get(outcome.labels.negative or "", 0.0)
