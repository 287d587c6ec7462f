"""What out-of-fold outcomes add to a report: sources left out, and the spread between folds."""

from collections.abc import Sequence
from statistics import mean, stdev

from tumorsense.evaluation.metrics import OF_ALL, OF_CLASSIFIED, breakdown, classified, summary
from tumorsense.evaluation.outcomes import Outcome, grouped
from tumorsense.evaluation.statistics import Figures
from tumorsense.evaluation.studies import study_counts

_MEASURES = "sensitivity", "specificity", "confident_miss", "dice"


def fold_figures(outcomes: Sequence[Outcome]) -> Figures | None:
    """Return the figures of the sources that were left out, and of each fold. None without any."""
    if len({o.fold for o in outcomes}) < 2 and not any(o.source_left_out for o in outcomes):
        return None
    slices, studies = (
        [o for o in outcomes if o.source_left_out and o.volume == volume]
        for volume in (False, True)
    )
    folds = grouped(one_for_each_scan(outcomes), lambda o: o.fold)
    values = {name: _values(own) for name, own in folds.items()}
    return {
        "left_out": {
            "slices": summary(slices) if slices else None,
            "by_source": breakdown(slices, lambda o: o.row.source, summary),
            "by_sequence": breakdown(slices, lambda o: o.row.sequence, summary),
            "studies": breakdown(studies, lambda o: o.row.source, study_counts),
        },
        "folds": values,
        "spread": {
            key: {"mean": mean(own), "sd": stdev(own), "lowest": min(own), "highest": max(own)}
            for key in (*OF_CLASSIFIED, *_MEASURES)
            if len(own := [fold[key] for fold in values.values() if key in fold]) > 1
        },
    }


def one_for_each_scan(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Where there are folds of both kinds, keep those by patient, so that no scan counts twice."""
    return [o for o in outcomes if not o.source_left_out] or list(outcomes)


def _values(outcomes: Sequence[Outcome]) -> Figures:
    judged = classified(outcomes)[1]
    values = {key: [*map(measure, judged)] for key, measure in OF_CLASSIFIED.items()}
    values |= {key: [*map(OF_ALL[key], outcomes)] for key in _MEASURES}
    known = {key: [float(v) for v in own if v is not None] for key, own in values.items()}
    return {"scans": len(outcomes)} | {key: mean(own) for key, own in known.items() if own}
