"""The files that `evaluate` writes, for one model or for two."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tumorsense.core.errors import ReadError
from tumorsense.core.wording import DISCLAIMER
from tumorsense.datasets.rows import Row
from tumorsense.evaluation import findings
from tumorsense.evaluation.card import card_files
from tumorsense.evaluation.comparison import Comparison
from tumorsense.evaluation.folds import one_for_each_scan
from tumorsense.evaluation.outcomes import Evaluation, Outcome
from tumorsense.evaluation.plots import slice_charts, volume_charts
from tumorsense.evaluation.statistics import Figures
from tumorsense.evaluation.tables import Table
from tumorsense.models.predictor import Model
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.writers.html import render
from tumorsense.writers.overlay import Picture, draw_panels, side_by_side
from tumorsense.writers.overwrite import check_report, write_report
from tumorsense.writers.tables import csv_line

_METRICS, _PREDICTIONS, _CARD = "metrics.json", "predictions.csv", "card.md"
_DIFFERENCES = "differences.csv"
_FILES = {
    "evaluation": (_METRICS, _PREDICTIONS, _CARD),
    "comparison": (_METRICS, _PREDICTIONS, _DIFFERENCES),
}
_MISTAKES = 12
_PER_PATIENT = 2  # Errors cluster, and one patient would otherwise fill the gallery.
_DIFFERENCES_SHOWN = 200
_REGION_COLUMNS = ("dice", "hd95_mm", "reference_ml", "predicted_ml")


def check_folder(out: Path, data: Path, comparison: bool = False) -> None:
    """Raise if writing there would replace more than an untouched report of the same kind."""
    kind = "comparison" if comparison else "evaluation"
    check_report(out, kind, _FILES[kind], data)


def write_evaluation(
    evaluation: Evaluation, metrics: Figures, model: Model, out: Path, data: Path
) -> None:
    """Write the report, the figures, the predictions and a card. The outcomes may be of folds."""
    scored = [o for o in one_for_each_scan(evaluation.outcomes) if o.truth]
    kept = [
        o
        for o in scored
        if o.row not in evaluation.left_out
        or not metrics["clean"]["studies" if o.volume else "slices"]
    ]
    slices, studies = (findings.fairest(metrics, kind) for kind in ("slices", "studies"))
    charts = slice_charts([o for o in kept if not o.volume], slices) if slices else {}
    analyzer = Analyzer(model)
    page = render(
        "evaluation.html",
        title="Evaluation",
        subtitle=f"Model {metrics['model']} · split: {metrics['split']}",
        verdict=None,
        remarks=findings.remarks(metrics),
        method=findings.METHOD,
        tables=findings.all_tables(metrics),
        charts=charts | (volume_charts(studies) if studies else {}),
        mistakes=[(o, _picture(analyzer, o)) for o in confident_mistakes(kept)],
        unreadable=_unreadable([evaluation]),
    )
    files = {_METRICS: _json(metrics), _PREDICTIONS: _csv(_predictions([evaluation]))}
    write_report(out, "evaluation", page, files | card_files(model, metrics, _CARD), data)


def write_comparison(
    comparison: Comparison,
    evaluations: Sequence[Evaluation],
    metrics: Sequence[Figures],
    out: Path,
    data: Path,
) -> None:
    """Write one report on models A and B, with the figures and predictions of each."""
    figures = comparison.figures
    differing = [
        [a.name, a.row.label, _answer(a), _answer(b)]
        for a, b in comparison.differing[:_DIFFERENCES_SHOWN]
    ]
    title = f"Scans on which they differ: {len(comparison.differing):,}"
    if len(differing) < len(comparison.differing):
        title += f", all listed in {_DIFFERENCES}"
    tables = [*comparison.tables, *findings.side_by_side(metrics)]
    page = render(
        "evaluation.html",
        title="Comparison",
        subtitle=f"A: {figures['a']} · B: {figures['b']} · split: {metrics[0]['split']}",
        verdict=comparison.sentence,
        remarks=findings.comparison_remarks(figures, metrics),
        method=findings.METHOD,
        tables=tables + [Table(title, ["Scan", "Truth", "A", "B"], differing)] * bool(differing),
        charts={},
        mistakes=[],
        unreadable=_unreadable(evaluations),
    )
    files = {
        _METRICS: _json({"format_version": 1, "comparison": figures, "models": metrics}),
        _PREDICTIONS: _csv(_predictions(evaluations)),
        _DIFFERENCES: _csv(_differences(comparison)),
    }
    write_report(out, "comparison", page, files, data)


def confident_mistakes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return the wrong answers that were given with the most confidence, `ok` ones first."""
    shown: Counter[str] = Counter()
    mistakes = []
    for outcome in sorted(outcomes, key=lambda o: (not o.ok, -o.confidence)):
        if not outcome.correct and shown[outcome.patient] < _PER_PATIENT:
            shown[outcome.patient] += 1
            mistakes.append(outcome)
    return mistakes[:_MISTAKES]


def _picture(analyzer: Analyzer, outcome: Outcome) -> Picture | None:
    """Draw the scan, with its true outline if it has one, beside the Grad-CAM."""
    try:
        analysis = analyzer.analyze(outcome.row.read_exam())
        if (scan := analysis.scan) is None:
            return None
        view = analysis.view()
        turned = scan.affine is not None  # The view may be, and a mask is not.
        masks = None if turned else outcome.row.read_masks(scan)
    except ReadError:  # It has been moved since it was scored.
        return None
    fitting = (mask for mask in (masks or {}).values() if mask.shape == view.mask.shape)
    panels = draw_panels(view.pixels, view.heatmap, next(fitting, view.mask & False), side=200)
    return panels.outline if outcome.fold else side_by_side([panels.outline, panels.heatmap])


def _unreadable(evaluations: Sequence[Evaluation]) -> list[str]:
    """Return the causes, less those of what may be DICOM, whose path may hold a name."""
    causes = {row: cause for each in evaluations for row, cause in each.unreadable.items()}
    named = [cause for row, cause in causes.items() if not row.may_be_dicom]
    others = len(causes) - len(named)
    return named + [f"DICOM studies, which {_PREDICTIONS} lists: {others:,}."] * bool(others)


def _answer(outcome: Outcome) -> str:
    return f"{outcome.label} ({outcome.verdict.status})" if outcome.label else "refused"


def _json(figures: Figures) -> str:
    return json.dumps(figures, indent=2) + "\n"


def _csv(lines: Iterable[Iterable[object]]) -> str:
    return "".join(map(csv_line, lines))


def _predictions(evaluations: Sequence[Evaluation]) -> Iterator[Iterable[object]]:
    outcomes = [o for each in evaluations for o in each.outcomes]
    labels = dict.fromkeys(key for o in outcomes for key in o.labels.keys)
    regions = dict.fromkeys(name for o in outcomes for name in o.regions)
    columns = (
        "path", "patient", "source", "sequence", "truth", "status", "label", "correct",
        *(f"p_{label}" for label in labels), "dice", "cam_hit", "left_out", "reason", "disclaimer",
        "name", "model", "sequence_named", "fold", "source_left_out",
        *(f"{name}_{score}" for name in regions for score in _REGION_COLUMNS),
    )  # fmt: skip
    yield columns
    for each in evaluations:
        lines = [(o.row, _cells(o)) for o in each.outcomes]
        lines += [(row, {"status": "error", "reason": why}) for row, why in each.unreadable.items()]
        for row, cells in lines:
            known = {
                "path": str(row.path),
                "patient": _patient(row),
                "source": row.source,
                "sequence": row.sequence,
                "truth": row.label,
                "left_out": each.left_out.get(row),
                "disclaimer": DISCLAIMER,
                "model": each.model,
            }
            yield map((known | cells).get, columns)


def _cells(o: Outcome) -> dict[str, object]:
    return {
        "status": o.verdict.status,
        "label": o.label,
        "correct": o.correct if o.truth else None,
        **{f"p_{label}": share for label, share in o.verdict.probabilities.items()},
        "dice": o.dice,
        "cam_hit": o.cam_hit,
        "reason": o.verdict.reason,
        "name": o.name,
        "sequence_named": o.evidence.sequence,
        **({"model": None, "fold": o.fold, "source_left_out": o.source_left_out} if o.fold else {}),
        **{
            f"{name}_{score}": getattr(own, score)
            for name, own in o.regions.items()
            for score in _REGION_COLUMNS
        },
    }


def _differences(comparison: Comparison) -> Iterator[Iterable[object]]:
    answers = [f"{what}_{side}" for side in "ab" for what in ("status", "label", "correct")]
    yield "path", "name", "patient", "truth", *answers, "disclaimer"
    for a, b in comparison.differing:
        cells = (cell for o in (a, b) for cell in (o.verdict.status, o.label, o.correct))
        yield str(a.row.path), a.name, _patient(a.row), a.row.label, *cells, DISCLAIMER


def _patient(row: Row) -> str:
    """A DICOM folder may bear the patient's name, which only the `path` column may show."""
    return "" if row.may_be_dicom and row.patient in row.path.parts else row.patient
