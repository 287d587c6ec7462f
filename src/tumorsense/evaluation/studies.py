"""The figures for whole studies. Studies are few, so they are counts with exact intervals."""

from collections.abc import Callable, Sequence
from statistics import median

from tumorsense.evaluation.metrics import breakdown
from tumorsense.evaluation.outcomes import Outcome, grouped
from tumorsense.evaluation.overlap import Overlap
from tumorsense.evaluation.statistics import Figures, bland_altman, count_with_interval, icc

_SKULL = {True: "skull-stripped", False: "with skull", None: ""}
_FEWEST_FOR_AGREEMENT = 3


def study_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Return everything that the report and the card show. A refusal neither finds nor clears."""
    tumors = [o for o in outcomes if o.has_tumor]
    free = [o for o in outcomes if not o.has_tumor]
    outlined = grouped([o for o in tumors if o.dice is not None], lambda o: o.row.source)
    regions = dict.fromkeys(name for o in outcomes for name in o.regions)
    return {
        **study_counts(outcomes),
        "false_alarms": {
            "sequence": _false_alarms(free, lambda o: o.row.sequence),
            "skull": _false_alarms(free, lambda o: _SKULL[o.skull_stripped]),
        },
        "dice": {name: spread([o.dice or 0.0 for o in own]) for name, own in outlined.items()},
        "regions": {
            name: region_figures([o.regions[name] for o in outcomes if name in o.regions])
            for name in regions
        },
        "by_source": breakdown(outcomes, lambda o: o.row.source, study_counts),
        "by_sequence": breakdown(outcomes, lambda o: o.row.sequence, study_counts),
    }


def study_counts(outcomes: Sequence[Outcome]) -> Figures:
    """Count what was found, typed, cleared and refused."""
    tumors = [o for o in outcomes if o.has_tumor]
    sought = [o for o in tumors if o.labels.negative]
    free = [o for o in outcomes if not o.has_tumor]
    flags = {
        "found": [o.found for o in sought],
        "found_ok": [o.found and o.ok for o in sought],
        "right_type": [o.correct for o in tumors if o.typed],
        "confident_miss": [o.cleared for o in sought],
        "cleared": [o.correct for o in free],
        "cleared_ok": [o.cleared for o in free],
        "ok_accuracy": [o.correct for o in outcomes if o.ok and o.typed],
        "refused": [o.label is None for o in outcomes],
    }
    return {"scans": len(outcomes)} | {name: count_with_interval(f) for name, f in flags.items()}


def region_figures(scores: Sequence[Overlap]) -> Figures:
    """Sum up one region. `volumes_ml` has each study's reference and predicted volume."""
    pairs = [(s.reference_ml, s.predicted_ml or 0.0) for s in scores if s.reference_ml is not None]
    enough = len(pairs) >= _FEWEST_FOR_AGREEMENT
    return {
        "dice": spread([s.dice for s in scores if s.dice is not None]),
        "hd95_mm": spread([s.hd95_mm for s in scores if s.hd95_mm is not None]),
        "volumes_ml": pairs,
        "bland_altman": bland_altman(*zip(*pairs, strict=True)) if enough else None,
        "icc": icc(pairs) if enough else None,
    }


def spread(values: Sequence[float]) -> Figures | None:
    """Return the median and the range."""
    if not values:
        return None
    lowest, highest = min(values), max(values)
    return {"median": median(values), "lowest": lowest, "highest": highest, "count": len(values)}


def _false_alarms(free: Sequence[Outcome], key: Callable[[Outcome], str]) -> Figures:
    groups = grouped(free, key).items()
    return {name: count_with_interval([o.found for o in own]) for name, own in groups}
