"""The figures for a set of slices. A refused slice counts as a wrong answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from tumorsense.core.labels import NO_TUMOR, UNTYPED, LabelSet
from tumorsense.evaluation.outcomes import Outcome, count_patients, grouped
from tumorsense.evaluation.statistics import Figures, mean_with_interval

REFUSED = "refused"
YES_OR_NO = LabelSet((UNTYPED, NO_TUMOR), NO_TUMOR, {UNTYPED: "tumour", NO_TUMOR: "no tumour"})
_BINS = 10

type Measure = Callable[[Outcome], float | None]
"""A figure is the mean of one over the scans for which it is not None."""


def _detection(measure: Measure) -> Measure:
    return lambda o: measure(o) if o.labels.negative else None


def _type_alone(o: Outcome) -> bool | None:
    if not (o.typed and o.has_tumor and len(o.labels.types) > 1):
        return None
    return bool(o.label) and max(o.labels.types, key=o.verdict.probabilities.__getitem__) == o.truth


OF_ALL: dict[str, Measure] = {
    "detection_accuracy": _detection(lambda o: o.found if o.has_tumor else o.correct),
    "sensitivity": _detection(lambda o: o.found if o.has_tumor else None),
    "specificity": lambda o: None if o.has_tumor else o.correct,
    "confident_miss": _detection(lambda o: o.cleared if o.has_tumor else None),
    "type_accuracy": _type_alone,
    "untyped_ok": lambda o: None if o.typed else o.ok and o.found,
    "refused": lambda o: o.label is None,
    "dice": lambda o: o.dice,
    "cam_hit": lambda o: o.cam_hit,
    "cam_chance": lambda o: o.cam_chance,
}
OF_CLASSIFIED: dict[str, Measure] = {
    "accuracy": lambda o: o.correct,
    "ok_share": lambda o: o.ok,
    "ok_accuracy": lambda o: o.correct if o.ok else None,
}


def slice_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Return everything that the report and the card show, ready for JSON."""
    labels, judged = classified(outcomes)
    return {
        **summary(outcomes),
        "patient_accuracy": patient_accuracy(judged),
        **class_figures(judged, labels.keys),
        **reliability([o for o in judged if o.label]),
        "by_source": breakdown(outcomes, lambda o: o.row.source, summary),
        "by_sequence": breakdown(outcomes, lambda o: o.row.sequence, summary),
    }


def classified(outcomes: Sequence[Outcome]) -> tuple[LabelSet, list[Outcome]]:
    """Return the classes that a set can judge, and the outcomes that count for them.

    Tumours of unknown type are left out. If the set has no others, that would leave only its
    tumour-free slices and hide every miss, so it is judged on `tumor` against `no_tumor`.
    """
    if {o.typed for o in outcomes if o.has_tumor} == {False}:
        return YES_OR_NO, [_yes_or_no(o) for o in outcomes]
    return outcomes[0].labels, [o for o in outcomes if o.typed]


def summary(outcomes: Sequence[Outcome]) -> Figures:
    """Return each measure with its interval, or None where no slice has it."""
    figures: Figures = {"scans": len(outcomes), "patients": count_patients(outcomes)}
    labels, judged = classified(outcomes)
    for measures, among in ((OF_CLASSIFIED, judged), (OF_ALL, outcomes)):
        figures |= {name: _mean(among, measure) for name, measure in measures.items()}
    stated = [o for o in outcomes if o.row.sequence]
    figures["sequence_accuracy"] = (
        _mean(stated, lambda o: o.evidence.sequence == o.row.sequence)
        if any(o.evidence.sequence for o in outcomes)
        else None
    )
    types = grouped([o for o in outcomes if o.typed and o.has_tumor], lambda o: o.truth or "")
    figures["named"] = {name: _mean(own, lambda o: o.correct) for name, own in types.items()}
    return figures | {"accuracy": None} if labels is YES_OR_NO else figures


def patient_accuracy(outcomes: Sequence[Outcome]) -> Figures | None:
    """Score each patient once, by the most frequent answer over their slices.

    A patient with a tumour is judged on the slices that show it.
    """
    pairs = []
    for patient, own in grouped(outcomes, lambda o: o.patient).items():
        votes = Counter(o.correct or o.label for o in [o for o in own if o.has_tumor] or own)
        right = votes.pop(True, 0)
        pairs.append((patient, right > max(votes.values(), default=0)))
    return mean_with_interval(pairs)


def class_figures(outcomes: Sequence[Outcome], labels: Sequence[str]) -> Figures:
    """Return the per-class table, its averages and the confusion matrix."""
    truth = np.array([o.truth for o in outcomes])
    answers = np.array([o.label or "" for o in outcomes])
    present = [label for label in labels if label in truth]
    scores = precision_recall_fscore_support(
        truth, answers, labels=present, average=None, zero_division=0
    )
    classes = {}
    for label, precision, recall, f1, support in zip(present, *scores, strict=True):
        predicted = [o.verdict.probabilities.get(label, 0) for o in outcomes]
        classes[label] = {
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "accuracy": np.mean((truth == label) == (answers == label)),
            "auc": roc_auc_score(truth == label, predicted) if len(present) > 1 else None,
            "support": int(support),
        }
    averages = {
        name: {
            key: np.average([figures[key] for figures in classes.values()], weights=weights)
            for key in ("precision", "recall", "f1", "accuracy")
        }
        for name, weights in (("macro", None), ("weighted", scores[3]))
    }
    counts = Counter((o.truth, o.label or REFUSED) for o in outcomes)
    confusion = {
        label: {answer: counts[label, answer] for answer in (*labels, REFUSED)} for label in labels
    }
    return {"classes": classes, "averages": averages, "confusion": confusion}


def reliability(outcomes: Sequence[Outcome]) -> Figures:
    """Compare confidence with accuracy in equal-width bins, and give the calibration error."""
    confidence = np.array([o.confidence for o in outcomes])
    correct = np.array([o.correct for o in outcomes])
    which = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    bins = [
        {
            "confidence": confidence[which == index].mean(),
            "accuracy": correct[which == index].mean(),
            "count": int((which == index).sum()),
        }
        for index in np.unique(which)
    ]
    gaps = sum(b["count"] * abs(b["confidence"] - b["accuracy"]) for b in bins)
    return {"reliability": bins, "calibration_error": gaps / len(outcomes) if bins else None}


def breakdown(
    outcomes: Sequence[Outcome],
    key: Callable[[Outcome], str],
    figures: Callable[[Sequence[Outcome]], Figures],
) -> Figures:
    """Return each group's figures, or none if no outcome names a group."""
    groups = grouped(outcomes, key) if any(map(key, outcomes)) else {}
    return {name: figures(own) for name, own in groups.items()}


def _mean(outcomes: Sequence[Outcome], measure: Measure) -> Figures | None:
    return mean_with_interval([(o.patient, v) for o in outcomes if (v := measure(o)) is not None])


def _yes_or_no(outcome: Outcome) -> Outcome:
    verdict = outcome.verdict
    if verdict.label:
        clear = verdict.probabilities.get(NO_TUMOR, 0.0)
        label = UNTYPED if outcome.found else NO_TUMOR
        verdict = verdict._replace(label=label, probabilities={UNTYPED: 1 - clear, NO_TUMOR: clear})
    return replace(outcome, labels=YES_OR_NO, verdict=verdict)
