"""The files that `evaluate` writes."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tumorsense.core.labels import LABELS
from tumorsense.core.wording import DISCLAIMER
from tumorsense.evaluation.card import model_card
from tumorsense.evaluation.evaluate import Evaluation
from tumorsense.evaluation.findings import METHOD, all_tables, fairest, remarks
from tumorsense.evaluation.outcomes import Outcome
from tumorsense.evaluation.plots import charts
from tumorsense.evaluation.tables import Figures
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.writers.html import render
from tumorsense.writers.overlay import Picture, draw_panels, side_by_side
from tumorsense.writers.overwrite import check_sealed, write_sealed
from tumorsense.writers.records import csv_line

_FILES = ("metrics.json", "predictions.csv", "card.md")
_MISTAKES = 12
_PER_PATIENT = 2  # Errors cluster, and one patient would otherwise fill the gallery.
_COLUMNS = (
    "path", "patient", "source", "sequence", "truth", "status", "label", "correct",
    *(f"p_{label}" for label in LABELS), "dice", "cam_hit", "left_out", "reason", "disclaimer",
)  # fmt: skip


def check_folder(out: Path, data: Path) -> None:
    """Raise if writing there would replace more than an untouched evaluation."""
    check_sealed(out, "evaluation", _FILES, data)


def write_evaluation(
    evaluation: Evaluation, metrics: Figures, analyzer: Analyzer, out: Path, data: Path
) -> None:
    """Write the report, the figures, the predictions and a card."""
    kept = evaluation.clean if metrics["clean"]["slices"] else evaluation.outcomes
    slices = fairest(metrics, "slices")
    page = render(
        "evaluation.html",
        metrics=metrics,
        remarks=remarks(metrics),
        method=METHOD,
        tables=all_tables(metrics),
        charts=charts([o for o in kept if not o.volume], slices) if slices else {},
        mistakes=[(o, _picture(analyzer, o)) for o in confident_mistakes(kept)],
        unreadable=evaluation.unreadable.values(),
    )
    contents = (
        json.dumps(metrics, indent=2) + "\n",
        "".join(map(csv_line, _predictions(evaluation))),
        model_card(analyzer.model, metrics),
    )
    write_sealed(out, "evaluation", page, dict(zip(_FILES, contents, strict=True)), data)


def confident_mistakes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return the wrong answers that were given with the most confidence."""
    shown: Counter[str] = Counter()
    mistakes = []
    for outcome in sorted(outcomes, key=lambda o: -o.confidence):
        if not outcome.correct and shown[outcome.patient] < _PER_PATIENT:
            shown[outcome.patient] += 1
            mistakes.append(outcome)
    return mistakes[:_MISTAKES]


def _picture(analyzer: Analyzer, outcome: Outcome) -> Picture:
    """Draw the scan, with its true outline if it has one, beside the Grad-CAM."""
    scan = outcome.row.read_any()
    view = analyzer.analyze(scan).view()
    turned = scan.affine is not None  # The view may be, and a mask is not.
    masks = None if turned or scan.refusal else outcome.row.read_masks(scan)
    known = masks[0] if masks and masks[0].shape == view.mask.shape else None
    truth = view.mask & False if known is None else known
    panels = draw_panels(view.pixels, view.heatmap, truth, side=200)
    return side_by_side([panels.outline, panels.heatmap])


def _predictions(evaluation: Evaluation) -> Iterator[Sequence[object]]:
    yield _COLUMNS
    for o in evaluation.outcomes:
        row = o.row
        yield (
            *(str(row.path), row.patient, row.source, row.sequence, row.label),
            *(o.status, o.label, o.correct, *map(o.probabilities.get, LABELS), o.dice, o.cam_hit),
            *(evaluation.left_out.get(row), o.reason, DISCLAIMER),
        )
    for row, cause in evaluation.unreadable.items():
        known = str(row.path), row.patient, row.source, row.sequence, row.label, "error"
        yield (*known, *[None] * (len(_COLUMNS) - len(known) - 2), cause, DISCLAIMER)
