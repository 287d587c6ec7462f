"""Whether one model is better than another, on the scans that are a fair test of both."""

from collections.abc import Sequence
from dataclasses import dataclass

from tumorsense.core.errors import DataError
from tumorsense.evaluation.metrics import OF_ALL, Measure
from tumorsense.evaluation.outcomes import Evaluation, Outcome, count_patients
from tumorsense.evaluation.statistics import Figures, mcnemar, paired_difference
from tumorsense.evaluation.tables import MEASURE_NAMES, Table, number

type Pair = tuple[Outcome, Outcome]

_OF_CLASSIFIED: dict[str, Measure] = {
    "accuracy": lambda o: o.correct,
    "ok_share": lambda o: o.ok,
    "wrong_ok": lambda o: o.ok and not o.correct,
}
_OF_ALL = {key: OF_ALL[key] for key in ("sensitivity", "specificity", "confident_miss", "dice")}
_NAMES = MEASURE_NAMES | {"wrong_ok": "Wrong with status ok"}
_WORSE_IF_HIGHER = {
    "confident_miss": "clears more tumours",
    "wrong_ok": "gives more wrong ok answers",
}
_CHANCE = 0.05


@dataclass(frozen=True)
class Comparison:
    """Model B against model A.

    Attributes:
        figures: Ready for JSON. Each difference is B less A.
        differing: The pairs whose label or status differs, those with another label first.
    """

    figures: Figures
    differing: list[Pair]

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        return str(self.figures["sentence"])

    @property
    def tables(self) -> list[Table]:
        """The paired differences and McNemar's test."""
        rows = [
            [_NAMES[key], number(key, own["a"]), number(key, own["b"]), _difference(key, own)]
            for key, own in self.figures["differences"].items()
        ]
        test = self.figures["mcnemar"]
        counts = [
            ["Only A is right", f"{test['only_a']:,}"],
            ["Only B is right", f"{test['only_b']:,}"],
            ["Exact p, with scans taken as independent", f"{test['p']:.3g}"],
            ["Exact p, with each patient counted once", f"{test['p_by_patient']:.3g}"],
        ]
        return [
            Table("Paired differences", ["Measure", "A", "B", "B less A (95% interval)"], rows),
            Table("McNemar's test", ["Scans", f"{self.figures['judged']:,}"], counts),
        ]


def compare(a: Evaluation, b: Evaluation) -> Comparison:
    """Pair two models' outcomes by row. A label that only one can give is wrong for the other.

    Raises:
        DataError: If the two have no scan in common.
    """
    others = {o.row: o for o in b.outcomes}
    given = [(o, others[o.row]) for o in a.outcomes if o.row in others]
    given = [(x, y) for x, y in given if x.truth or y.truth]
    if not given:
        raise DataError("No scan has a label that either model can give, and an answer from both.")
    clean = [(x, y) for x, y in given if x.row not in a.left_out and x.row not in b.left_out]
    pairs = clean or given
    typed = [pair for pair in pairs if any(o.typed for o in pair)]
    judged = typed if any(o.typed and o.has_tumor for pair in typed for o in pair) else pairs
    known = [(x, y) for x, y in pairs if x.truth and y.truth]
    differences = {key: _paired(judged, measure) for key, measure in _OF_CLASSIFIED.items()}
    differences |= {key: _paired(known, measure) for key, measure in _OF_ALL.items()}
    figures = {
        "a": a.model,
        "b": b.model,
        "clean": bool(clean),
        "scans": len(pairs),
        "judged": len(judged),
        "patients": count_patients(x for x, _ in judged),
        "left_out": len(given) - len(pairs),
        "differences": {key: own for key, own in differences.items() if own},
        "mcnemar": mcnemar([(x.patient, y.correct - x.correct) for x, y in judged]),
    }
    differing = [(x, y) for x, y in pairs if (x.label, x.ok) != (y.label, y.ok)]
    differing.sort(key=lambda pair: pair[0].label == pair[1].label)
    return Comparison(figures | {"sentence": _sentence(figures)}, differing)


def _paired(pairs: Sequence[Pair], measure: Measure) -> Figures | None:
    measured = ((a.patient, measure(a), measure(b)) for a, b in pairs)
    both = [(patient, x, y) for patient, x, y in measured if x is not None and y is not None]
    difference = paired_difference([(patient, y - x) for patient, x, y in both])
    if difference is None:
        return None
    a, b = sum(x for _, x, _ in both), sum(y for _, _, y in both)
    return {"a": a / len(both), "b": b / len(both), **difference}


def _sentence(figures: Figures) -> str:
    accuracy = figures["differences"]["accuracy"]
    names = {side: f"{side.upper()} ({figures[side]})" for side in "ab"}
    scans = f"{figures['judged']:,} scans of {figures['patients']:,} patients"
    detail = (
        f"B is right on {accuracy['b']:.1%} and A on {accuracy['a']:.1%}, a difference of "
        f"{100 * accuracy['value']:+.1f} points (95% interval {100 * accuracy['low']:+.1f} to "
        f"{100 * accuracy['high']:+.1f})"
    )
    if not figures["clean"]:
        return f"None of these {scans} is new to both models, so they prove nothing: {detail}."
    either, p = f"{names['a']} or {names['b']}", figures["mcnemar"]["p_by_patient"]
    if accuracy["low"] * accuracy["high"] <= 0:
        return f"These {scans} show no clear difference in favour of {either}: {detail}."
    if p >= _CHANCE:
        return (
            f"These {scans} show no clear difference in favour of {either}: {detail}, but with "
            f"each patient counted once that could be chance (p = {p:.2f})."
        )
    better, worse = ("b", "a") if accuracy["value"] > 0 else ("a", "b")
    costs = [
        cost
        for key, cost in _WORSE_IF_HIGHER.items()
        if (own := figures["differences"].get(key))
        and (own["low"] > 0 if better == "b" else own["high"] < 0)
    ]
    but = f", but it {' and '.join(costs)}" if costs else ""
    return f"{names[better]} is more accurate than {names[worse]} on these {scans}{but}: {detail}."


def _difference(key: str, figure: Figures) -> str:
    scale, digits, unit = (1, 2, "") if key == "dice" else (100, 1, " points")
    value, low, high = (f"{scale * figure[end]:+.{digits}f}" for end in ("value", "low", "high"))
    return f"{value}{unit} ({low} to {high})"
