"""Figures as tables of text, which the report, the card and the terminal all show."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from tumorsense.evaluation.statistics import Figures


class Table(NamedTuple):
    """Plain text, some of it the user's. The first column names each row."""

    title: str
    header: list[str]
    rows: list[list[str]]


type Names = Mapping[str, str]
"""What to show for each label."""

MEASURE_NAMES = {
    "accuracy": "Accuracy",
    "detection_accuracy": "Accuracy, tumour or not",
    "type_accuracy": "Accuracy, type alone",
    "patient_accuracy": "Accuracy per patient",
    "sensitivity": "Tumour sensitivity",
    "specificity": "Tumour specificity",
    "ok_share": "Share answered ok",
    "ok_accuracy": "Accuracy of ok answers",
    "confident_miss": "Tumours cleared with status ok",
    "untyped_ok": "Untyped tumours given an ok type",
    "sequence_accuracy": "Sequence named right",
    "refused": "Refused",
    "calibration_error": "Expected calibration error",
    "dice": "Mean Dice",
    "cam_hit": "Grad-CAM peak in the tumour",
    "cam_chance": "The same by chance",
}
MISSING = "–"

_STUDY_COUNTS = {
    "found": "Tumours found",
    "found_ok": "Tumours found, with status ok",
    "right_type": "Tumours given the right type",
    "confident_miss": "Tumours cleared with status ok",
    "cleared": "Tumour-free studies cleared",
    "cleared_ok": "Tumour-free studies cleared, with status ok",
    "ok_accuracy": "Answers with status ok that are right",
    "refused": "Refused",
}
_CLASS_COLUMNS = ("precision", "recall", "f1", "accuracy", "auc")
_SHARES = ["Studies", "Share (exact 95% interval)"]


def measure_table(
    title: str, columns: Mapping[str, Figures], names: Names, omit: Collection[str] = ()
) -> Table:
    """Set sets of slice figures side by side, under their names."""
    sets = columns.values()
    rows = [
        [key.capitalize(), *(f"{each[key]:,}" for each in sets)] for key in ("scans", "patients")
    ]
    for key, name in MEASURE_NAMES.items():
        if key not in omit and any(each.get(key) is not None for each in sets):
            rows.append([name, *(cell(key, each.get(key)) for each in sets)])
        if key == "type_accuracy":
            rows += [
                [f"Named so: {shown}", *(cell(key, each["named"].get(label)) for each in sets)]
                for label, shown in names.items()
                if any(label in each["named"] for each in sets)
            ]
    return Table(title, ["Measure (95% interval)", *columns], rows)


def slice_tables(figures: Figures, names: Names) -> list[Table]:
    """Return the per-class table, the confusion matrix and the breakdowns that apply."""
    return [
        _classes(figures, names),
        _confusion(figures["confusion"], names),
        *_breakdowns("Slices", figures, lambda title, sets: measure_table(title, sets, names)),
    ]


def study_tables(figures: Figures, detailed: bool = True) -> list[Table]:
    """Return the counts, the false alarms and the outlines' scores, as far as the studies allow."""
    counts = [[name, *_share(figures[key])] for key, name in _STUDY_COUNTS.items() if figures[key]]
    alarms = [
        [f"{kind.capitalize()}: {name}", *_share(count)]
        for kind, groups in figures["false_alarms"].items()
        for name, count in groups.items()
    ]
    dice = [[name, str(own["count"]), _range(own, 2)] for name, own in figures["dice"].items()]
    tables = [
        Table("Whole studies", ["Measure", *_SHARES], counts),
        Table("False alarms in tumour-free studies", ["Group", *_SHARES], alarms),
        *(_breakdowns("Studies", figures, count_table) if detailed else []),
        Table("Outlines in 3D", ["Source", "Studies", "Median Dice (range)"], dice),
        _regions(figures["regions"]),
    ]
    return [table for table in tables if table.rows]


def count_table(title: str, columns: Mapping[str, Figures]) -> Table:
    """Set sets of study counts side by side, under their names."""
    rows = [
        [name, *(_share(each[key])[0] if each[key] else MISSING for each in columns.values())]
        for key, name in _STUDY_COUNTS.items()
        if any(each[key] for each in columns.values())
    ]
    return Table(title, ["Measure", *columns], rows)


def fold_tables(figures: Figures, names: Names) -> list[Table]:
    """Return the tables of the sources that were left out, then the spread between folds."""
    left_out, tables = figures["left_out"], []
    title = "from a model trained without that source"
    if left_out["slices"]:
        sources = left_out["by_source"]
        columns = {"All": left_out["slices"], **sources} if len(sources) != 1 else sources
        tables.append(
            measure_table(f"Other hospitals: each source's slices, {title}", columns, names)
        )
    if left_out["by_sequence"]:
        tables.append(measure_table("The same slices by sequence", left_out["by_sequence"], names))
    if left_out["studies"]:
        title = f"Other hospitals: each source's studies, {title}"
        tables.append(count_table(title, left_out["studies"]))
    if figures["spread"]:
        folds = figures["folds"]
        rows = [["Scans", *(f"{fold['scans']:,}" for fold in folds.values()), MISSING]]
        for key, own in figures["spread"].items():
            values = (number(key, fold[key]) if key in fold else MISSING for fold in folds.values())
            both = f"{number(key, own['mean'])} ± {number(key, own['sd'])}"
            rows.append([MEASURE_NAMES[key], *values, both])
        tables.append(Table("Spread between folds", ["Fold", *folds, "Mean ± SD"], rows))
    return tables


def foreign_table(labels: Mapping[str, Figures], names: Names) -> Table:
    """Show what became of the scans whose label the model cannot give."""
    rows = [
        [
            label,
            ", ".join(f"{names.get(key, key)} {count:,}" for key, count in own["answers"].items()),
            *(f"{own[key]:,} of {own['scans']:,}" for key in ("found_ok", "cleared_ok")),
        ]
        for label, own in labels.items()
    ]
    header = ["Label", "Answers", "Given an ok type", "Cleared with status ok"]
    return Table("Labels that the model cannot give", header, rows)


def refusal_table(kinds: Mapping[str, Figures]) -> Table:
    """Count the refusals among pictures that are not brain MRI."""
    total = {key: sum(kind[key] for kind in kinds.values()) for key in ("refused", "count")}
    rows = [
        [name, f"{kind['refused']} of {kind['count']}"]
        for name, kind in [*kinds.items(), ("All", total)]
    ]
    return Table("Not brain MRI", ["Kind", "Refused"], rows)


def cell(key: str, figure: Figures | float | None) -> str:
    """Return a measure's value with its interval."""
    if figure is None:
        return MISSING
    if not isinstance(figure, dict):
        return f"{figure:.3f}"
    low, high = (number(key, figure[end]).removesuffix("%") for end in ("low", "high"))
    return f"{number(key, figure['value'])} ({low}–{high})"


def number(key: str, value: float) -> str:
    """Return Dice as it is, and a share as a percentage."""
    return f"{value:.2f}" if key == "dice" else f"{value:.1%}"


def _breakdowns(
    what: str, figures: Figures, table: Callable[[str, Mapping[str, Figures]], Table]
) -> list[Table]:
    groups = {f"{what} by {kind}": figures[f"by_{kind}"] for kind in ("source", "sequence")}
    return [table(title, sets) for title, sets in groups.items() if sets]


def _classes(figures: Figures, names: Names) -> Table:
    named = [(names[label], scores) for label, scores in figures["classes"].items()]
    named += [(f"{kind} average", scores) for kind, scores in figures["averages"].items()]
    rows = [
        [
            name,
            *(MISSING if scores.get(k) is None else f"{scores[k]:.3f}" for k in _CLASS_COLUMNS),
            str(scores.get("support", "")),
        ]
        for name, scores in named
    ]
    header = ["Class", "Precision", "Recall", "F1", "One-vs-rest accuracy", "ROC AUC", "Slices"]
    return Table("Per class", header, rows)


def _confusion(confusion: Mapping[str, Mapping[str, int]], names: Names) -> Table:
    answers = [names.get(answer, answer) for answer in next(iter(confusion.values()))]
    rows = [[names[truth], *map(str, counts.values())] for truth, counts in confusion.items()]
    return Table("Confusion matrix", ["Truth ↓, answer →", *answers], rows)


def _regions(regions: Mapping[str, Figures]) -> Table:
    def column(own: Figures) -> list[str]:
        limits, pairs = own["bland_altman"], own["volumes_ml"]
        volumes = [sum(side) / len(pairs) for side in zip(*pairs, strict=True)]
        return [
            *(f"{_range(own[key], digits)}, n = {own[key]['count']}" if own[key] else MISSING
              for key, digits in (("dice", 2), ("hd95_mm", 1))),
            "{:.1f} / {:.1f}".format(*volumes) if pairs else MISSING,
            "{bias:+.1f} ({low:+.1f} to {high:+.1f})".format(**limits) if limits else MISSING,
            cell("icc", own["icc"]),
        ]  # fmt: skip

    measures = (
        "Median Dice (range)",
        "Median HD95, mm (range)",
        "Mean volume, mL: reference / predicted",
        "Bias, mL (95% limits of agreement)",
        "ICC of volumes",
    )
    rows = [list(row) for row in zip(measures, *map(column, regions.values()), strict=True)]
    return Table("Regions in 3D", ["Measure", *regions], rows if regions else [])


def _range(spread: Figures, digits: int) -> str:
    return "{median:.{d}f} ({lowest:.{d}f}–{highest:.{d}f})".format(**spread, d=digits)


def _share(count: Figures) -> list[str]:
    share = f"{count['value']:.0%} ({100 * count['low']:.0f}–{100 * count['high']:.0f})"
    return [f"{count['hits']} of {count['count']}", share]
