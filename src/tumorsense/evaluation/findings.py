"""`metrics.json` as sentences and tables, with the fairest figures first."""

from collections.abc import Sequence

from tumorsense.evaluation import tables
from tumorsense.evaluation.evaluate import LEFT_OUT
from tumorsense.evaluation.statistics import Figures
from tumorsense.evaluation.tables import Table

METHOD = (
    "A refused scan counts as wrong, and a missed tumour scores 0 for Dice and Grad-CAM. "
    "An outline is scored against the region that it claims to be. "
    "Tumours of unknown type count only for detection, refusal and outlines. "
    "Where no tumour has a type, the classes are tumour and no tumour. "
    "Intervals for slices come from resampling patients."
)


def remarks(metrics: Figures) -> list[str]:
    """Say what the clean score leaves out, and which set the detailed tables describe."""
    lines = [
        f"The clean score leaves out scans that {LEFT_OUT[reason]}: {count:,}."
        for reason, count in metrics["left_out"].items()
        if count
    ]
    if metrics["cross_validation"]:
        lines.append("Each scan was answered by a model that was trained without its patient.")
    elif not lines:
        lines.append("No leak or training picture was found, so the clean score covers every scan.")
    for kind in ("slices", "studies"):
        if metrics["as_given"][kind] and not metrics["clean"][kind]:
            lines.append(
                f"No clean {kind} remain. Their figures are as given, "
                "and say nothing about new patients."
            )
    if foreign := metrics["cannot_give"]:
        counts = ", ".join(f"{label} ({own['scans']:,})" for label, own in foreign.items())
        lines.append(
            f"The model cannot give these labels, so their scans are not scored: {counts}."
        )
    if metrics["no_patient"]:
        lines.append(
            f"{metrics['no_patient']:,} scans name no patient. Other views of those patients may "
            "have trained the model, which flatters the score, and the intervals are too narrow."
        )
    if metrics["unreadable"]:
        lines.append(f"Scans that could not be read are not scored: {metrics['unreadable']:,}.")
    return lines


def fairest(metrics: Figures, kind: str) -> Figures | None:
    """Return the clean figures for `slices` or `studies`, or those as given if none is clean."""
    figures: Figures | None = metrics["clean"][kind] or metrics["as_given"][kind]
    return figures


def all_tables(metrics: Figures, detailed: bool = True) -> list[Table]:
    """Return the tables in reading order, or only those that fit a terminal."""
    folds = metrics["cross_validation"]
    first = tables.fold_tables(folds, metrics["names"]) if folds else []
    return first + score_tables(metrics, detailed)


def score_tables(metrics: Figures, detailed: bool = True) -> list[Table]:
    """Return all the tables but those of the folds."""
    names, sets = metrics["names"], {"Clean": metrics["clean"]}
    if any(metrics["left_out"].values()):
        sets["As given"] = metrics["as_given"]
    found = []
    if slices := fairest(metrics, "slices"):
        columns = {name: own["slices"] for name, own in sets.items() if own["slices"]}
        found.append(tables.measure_table("Slices", columns, names))
        found += tables.slice_tables(slices, names) if detailed else []
    clean, given = metrics["clean"]["studies"], metrics["as_given"]["studies"]
    found += tables.study_tables(clean, detailed) if clean else []
    if given != clean:
        others = tables.study_tables(given, detailed and not clean)
        found += [table._replace(title=f"{table.title} (as given)") for table in others]
    if metrics["cannot_give"]:
        found.append(tables.foreign_table(metrics["cannot_give"], names))
    if metrics["not_brain_mri"]:
        found.append(tables.refusal_table(metrics["not_brain_mri"]))
    return found


def comparison_remarks(comparison: Figures, metrics: Sequence[Figures]) -> list[str]:
    """Say which scans a comparison rests on, and what else bears on either model's figures."""
    lines = []
    if count := comparison["left_out"]:
        lines.append(f"The comparison leaves out scans that are not clean for both: {count:,}.")
    foreign = [own["cannot_give"].keys() for own in metrics]
    for side, labels in zip("AB", (foreign[0] - foreign[1], foreign[1] - foreign[0]), strict=True):
        if labels:
            named = " or ".join(sorted(labels))
            lines.append(f"{side} cannot give {named}, so those scans count as wrong for it.")
    neither = {label: metrics[0]["cannot_give"][label] for label in sorted(foreign[0] & foreign[1])}
    a, b = (remarks(own | {"cannot_give": neither}) for own in metrics)
    lines += [line for line in a if line in b]
    lines += [f"A: {line}" for line in a if line not in b]
    return lines + [f"B: {line}" for line in b if line not in a]


def side_by_side(metrics: Sequence[Figures]) -> list[Table]:
    """Return the figures of models A and B, each on the scans that are clean for it."""
    names = metrics[0]["names"] | metrics[1]["names"]
    slices, studies = (
        {side: own["clean"][kind] for side, own in zip("AB", metrics, strict=True)}
        for kind in ("slices", "studies")
    )
    title = "that are clean for each model"
    found = []
    if all(slices.values()):
        found.append(tables.measure_table(f"Slices {title}", slices, names))
    if all(studies.values()):
        found.append(tables.count_table(f"Studies {title}", studies))
    for side, own in zip("AB", metrics, strict=True):
        if own["not_brain_mri"]:
            table = tables.refusal_table(own["not_brain_mri"])
            found.append(table._replace(title=f"{table.title}: {side}"))
    return found
