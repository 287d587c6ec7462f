"""Refitting a model's probabilities and thresholds, with its weights as they are."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tumorsense.core.errors import DataError
from tumorsense.core.progress import Progress, silent
from tumorsense.datasets.rows import Row
from tumorsense.evaluation.calibration import FEWEST_FOR_THRESHOLDS, fit_calibration
from tumorsense.evaluation.card import model_card
from tumorsense.evaluation.evaluate import Evaluation, evaluate, metrics_of
from tumorsense.evaluation.outcomes import Outcome, run_rows
from tumorsense.evaluation.tables import Figures
from tumorsense.models.folder import CARD, CHECKED, SPEC, require_empty, write_spec
from tumorsense.models.spec import Calibration, Spec
from tumorsense.runtime.analyzer import Analyzer

FEWEST = 10

_WRONGLY_REFUSED = 0.003
_GATE_RANGE = -2.0, 0.0  # Stray CT among the rows must not talk the gate out of its job.


def refitted(spec: Spec, outcomes: Sequence[Outcome]) -> Spec:
    """Return the description with calibrations, and a gate, that fit these outcomes."""

    def fit(earlier: Calibration, volume: bool) -> Calibration:
        answered = [o for o in outcomes if o.logits and o.volume == volume]
        if len(answered) < FEWEST:
            return earlier
        logits = np.array([o.logits for o in answered])
        return fit_calibration(logits, [o.row.label for o in answered], earlier)

    gate = spec.gate_threshold
    if gates := [o.gate for o in outcomes if o.gate is not None]:
        gate = min(gate, float(np.clip(np.quantile(gates, _WRONGLY_REFUSED), *_GATE_RANGE)))
    update = {
        "calibration": fit(spec.calibration, volume=False),
        "study_calibration": fit(spec.study_calibration, volume=True),
        "gate_threshold": round(gate, 3),
    }
    return spec.model_copy(update=update)


def settle(
    weights: Path, spec: Spec, before: Evaluation, out: Path, progress: Progress = silent
) -> Figures:
    """Write a model folder that is calibrated on an evaluation's clean rows, with its card.

    Its description arrives last, so an interrupted run never leaves a model that loads.

    Args:
        weights: A folder that holds the weights and fingerprints.

    Returns:
        The metrics on the same rows, afterwards.
    """
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary)
        for name in CHECKED:
            shutil.copyfile(weights / name, draft / name)
        write_spec(draft, refitted(spec, before.clean))
        analyzer = Analyzer(draft, threads=1)
        rows = [outcome.row for outcome in before.outcomes]
        run = run_rows(analyzer, rows, progress("Checking", len(rows)))
        metrics = metrics_of(replace(before, outcomes=run.outcomes), analyzer.model)
        metrics["fitted_on"] = _usable(before.clean)
        card = f"{model_card(analyzer.model, metrics)}\n{' '.join(how_fitted(metrics))}\n"
        (draft / CARD).write_text(card, encoding="utf-8")
        out.mkdir(parents=True, exist_ok=True)
        for name in (*CHECKED, CARD, SPEC):
            shutil.copyfile(draft / name, out / name)
    return metrics


def how_fitted(metrics: Figures) -> list[str]:
    """Say, for the metrics that `settle` returns, what was fitted and what had too few scans."""
    lines = []
    for kind, count in metrics["fitted_on"].items():
        if metrics["as_given"][kind] and count < FEWEST_FOR_THRESHOLDS:
            what, needed = (
                ("probabilities", FEWEST)
                if count < FEWEST
                else ("thresholds", FEWEST_FOR_THRESHOLDS)
            )
            lines.append(
                f"The {what} for {kind} were not fitted: that takes {needed} clean, answered "
                f"{kind}, and there are {count}."
            )
    same = "These figures come from the scans that were set aside for calibration."
    return [*lines, f"{same} Run `tumorsense evaluate` on other patients."]


def calibrate(
    analyzer: Analyzer, rows: Sequence[Row], split: str, out: Path, progress: Progress = silent
) -> tuple[Figures, Figures]:
    """Write a recalibrated copy of a model into a folder. Return the metrics before and after."""
    require_empty(out)
    model = analyzer.model
    before = evaluate(analyzer, rows, split, progress)
    usable = _usable(before.clean).values()
    if max(usable) < FEWEST:
        raise DataError(
            f"Calibration needs at least {FEWEST} slices or {FEWEST} studies that are new to the "
            f"model and not refused. Of these {len(before.outcomes):,} scans, {sum(usable)} are."
        )
    spec = model.spec.model_copy(update={"name": out.resolve().name})
    return metrics_of(before, model), settle(model.folder, spec, before, out, progress)


def _usable(outcomes: Sequence[Outcome]) -> dict[str, int]:
    volumes = [o.volume for o in outcomes if o.logits]
    return {"slices": volumes.count(False), "studies": volumes.count(True)}
