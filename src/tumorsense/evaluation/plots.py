"""The charts of the evaluation report, as PNG bytes, and of the card, as SVG."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from tumorsense.core.errors import ModelError
from tumorsense.core.labels import LabelSet
from tumorsense.evaluation.metrics import classified
from tumorsense.evaluation.outcomes import Outcome
from tumorsense.evaluation.statistics import Figures

_CURVES = {
    "Loss": {"train_loss": "training", "val_loss": "validation"},
    "Accuracy": {"val_accuracy": "validation"},
}


def slice_charts(outcomes: Sequence[Outcome], figures: Figures) -> dict[str, bytes]:
    """Return the ROC curves, reliability diagram and accuracy against share answered, by title."""
    labels, judged = classified(outcomes)
    if not any(o.label for o in judged):
        return {}
    return {
        "ROC curves, one class against the rest": _roc(judged, labels),
        "Reliability": _reliability(figures),
        "Accuracy against the share answered": _coverage(judged, figures),
    }


def volume_charts(figures: Figures) -> dict[str, bytes]:
    """Return each region's reference against predicted volume and Bland-Altman plot, by title."""
    charts = {}
    for name, region in figures["regions"].items():
        if region["volumes_ml"]:
            charts[f"Volumes: {name}"] = _volumes(region)
        if region["bland_altman"]:
            charts[f"Bland–Altman plot: {name}"] = _bland_altman(region)
    return charts


def training_curves(history: Path) -> str:
    """Plot the losses of a training history by epoch, and its accuracy if it has any."""
    try:
        with history.open(encoding="utf-8-sig", newline="") as file:
            epochs = list(csv.DictReader(file))
        points = {
            column: [(float(row["epoch"]), float(row[column])) for row in epochs if row.get(column)]
            for curves in _CURVES.values()
            for column in curves
        }
    except KeyError, ValueError, csv.Error:
        raise ModelError(f"{history} is not a training history. Remove it.") from None
    panels = ["Loss", "Accuracy"] if points["val_accuracy"] else ["Loss"]
    figure = Figure((4 * len(panels), 3.2), layout="constrained")
    for number, measure in enumerate(panels, 1):
        axes = _styled(figure.add_subplot(1, len(panels), number), "Epoch", measure)
        for column, name in _CURVES[measure].items():
            if points[column]:
                colour = "C0" if name == "training" else "C1"
                axes.plot(*zip(*points[column], strict=True), ".-", color=colour, label=name)
                axes.legend(frameon=False)
    stream = io.StringIO()
    with rc_context({"svg.hashsalt": "tumorsense"}):  # The same history gives the same file.
        figure.savefig(stream, format="svg", metadata={"Date": None})
    return stream.getvalue()


def _roc(outcomes: Sequence[Outcome], labels: LabelSet) -> bytes:
    axes = _axes("False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    for label in labels.keys:
        truth = [o.truth == label for o in outcomes]
        if any(truth) and not all(truth):
            scores = [o.verdict.probabilities.get(label, 0) for o in outcomes]
            axes.plot(*roc_curve(truth, scores)[:2], label=labels.name(label).replace("$", r"\$"))
    return _png(axes)


def _reliability(figures: Figures) -> bytes:
    axes = _axes("Stated probability", "Share correct")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    x, y, counts = np.array([list(b.values()) for b in figures["reliability"]]).T
    axes.plot(x, y, linewidth=1)
    axes.scatter(x, y, s=10 + 150 * counts / counts.max(), label="area shows the count")
    return _png(axes)


def _coverage(outcomes: Sequence[Outcome], figures: Figures) -> bytes:
    axes = _axes("Share answered, most confident first", "Accuracy")
    correct = [o.correct for o in sorted(outcomes, key=lambda o: -o.confidence)]
    answered = np.arange(1, len(correct) + 1)
    axes.plot(answered / len(correct), np.cumsum(correct) / answered, label="any threshold")
    if figures["ok_accuracy"]:
        point = figures["ok_share"]["value"], figures["ok_accuracy"]["value"]
        axes.plot(*point, "o", label="status ok")
    return _png(axes)


def _volumes(region: Figures) -> bytes:
    axes = _axes("Reference volume, mL", "Predicted volume, mL")
    axes.axline((0, 0), slope=1, linestyle=":", color="grey", label="equal")
    reference, predicted = np.transpose(region["volumes_ml"])
    axes.scatter(reference, predicted, s=16)
    return _png(axes)


def _bland_altman(region: Figures) -> bytes:
    axes = _axes("Mean of the two volumes, mL", "Predicted less reference, mL")
    reference, predicted = np.transpose(region["volumes_ml"])
    limits = region["bland_altman"]
    axes.scatter((reference + predicted) / 2, predicted - reference, s=16)
    axes.axhline(limits["bias"], color="grey", label="bias")
    axes.axhline(limits["low"], linestyle=":", color="grey", label="95% limits")
    axes.axhline(limits["high"], linestyle=":", color="grey")
    axes.margins(y=0.2)
    return _png(axes)


def _axes(x: str, y: str) -> Axes:
    return _styled(Figure((4, 3.6), dpi=130).add_axes((0.17, 0.14, 0.8, 0.83)), x, y)


def _styled(axes: Axes, x: str, y: str) -> Axes:
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> bytes:
    figure = axes.get_figure(root=True)
    assert figure is not None
    axes.legend(frameon=False)
    stream = io.BytesIO()
    figure.savefig(stream, format="png")
    return stream.getvalue()
