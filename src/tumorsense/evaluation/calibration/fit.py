"""From held-out outcomes to a description's scales, thresholds and gate."""

from collections.abc import Collection, Sequence

import numpy as np

from tumorsense.evaluation.calibration.clearing import Bars, clearing_bars, no_easier
from tumorsense.evaluation.calibration.scales import fit_scales
from tumorsense.evaluation.calibration.tumor_types import type_threshold, types_proven
from tumorsense.evaluation.folds import one_for_each_scan
from tumorsense.evaluation.outcomes import Outcome, count_patients
from tumorsense.models.spec import Calibration, Spec, Thresholds

FEWEST = 10
"""With fewer patients, nothing is fitted."""

FIELDS = {"slices": "calibration", "studies": "study_calibration"}
"""Each kind of scan, and the field of a Spec that calibrates it."""

_USUAL = 0.9
_WRONGLY_REFUSED = 0.003
_GATE_RANGE = -2.0, 0.0  # Stray CT among the rows must not talk the gate out of its job.


def usable(outcomes: Sequence[Outcome], kind: str) -> list[Outcome]:
    """Return the `slices` or `studies` that were answered, and whose label the model can give."""
    return [o for o in outcomes if o.label and o.truth and o.evidence.study == (kind == "studies")]


def fit_new(spec: Spec, outcomes: Sequence[Outcome], noisy: Collection[str] = ()) -> Spec:
    """Calibrate weights that have never been calibrated. No type is `ok` until it is proven.

    Args:
        noisy: The sources whose labels are often wrong, or whose slices may not show the lesion.
    """
    several = len(spec.labels.types) > 1
    untested = Calibration(
        type_scale=spec.calibration.type_scale, tumor_confidence=None if several else _USUAL
    )
    slices = _fit(spec, usable(outcomes, "slices"), untested, noisy, new=True)
    # A study's type is a mean over its slices, and studies of several types are rare.
    by_sequence = {
        name: Thresholds(tumor_confidence=own.tumor_confidence)
        for name, own in slices.by_sequence.items()
    }
    inherited = Calibration(
        type_scale=slices.type_scale,
        tumor_confidence=slices.tumor_confidence,
        by_sequence=by_sequence,
    )
    studies = _fit(spec, usable(outcomes, "studies"), inherited, noisy, new=True)
    update = {"calibration": slices, "study_calibration": studies}
    return with_gate(spec.model_copy(update=update), outcomes)


def refit(spec: Spec, outcomes: Sequence[Outcome], kind: str, noisy: Collection[str] = ()) -> Spec:
    """Move the calibration of `slices` or `studies` as far as these outcomes justify."""
    start = getattr(spec, FIELDS[kind])
    fitted = _fit(spec, usable(outcomes, kind), start, noisy, new=False)
    return spec.model_copy(update={FIELDS[kind]: fitted})


def with_gate(spec: Spec, outcomes: Sequence[Outcome]) -> Spec:
    """Lower the refusal threshold if it refuses these brains."""
    gates = [o.gate for o in outcomes if o.gate is not None]
    if not gates:
        return spec
    gate = round(float(np.clip(np.quantile(gates, _WRONGLY_REFUSED), *_GATE_RANGE)), 3)
    return spec.model_copy(update={"gate_threshold": min(spec.gate_threshold, gate)})


def _fit(
    spec: Spec, outcomes: Sequence[Outcome], start: Calibration, noisy: Collection[str], new: bool
) -> Calibration:
    if count_patients(outcomes) < FEWEST:
        return start
    # The model is trained on a source that its fold left out, and so loses that fold's leaning.
    # Such a source still sets the thresholds, since it stands for hospitals that nobody has seen.
    scaled = fit_scales(one_for_each_scan(outcomes), start, noisy)
    unbarred = scaled.model_copy(
        update={"tumor_confidence": 0.0, "clear_confidence": 0.0, "by_sequence": {}}
    )
    lenient = spec.model_copy(update=dict.fromkeys(FIELDS.values(), unbarred))
    outcomes = [o.under(lenient) for o in outcomes]
    named = {o.evidence.sequence for o in outcomes if o.evidence.sequence}
    keys = [None, *sorted(named | {*start.by_sequence})]
    bars: Bars = {key: start.at(key).clear_confidence for key in keys}
    if not new:
        bars = {key: no_easier(bar, start, scaled) for key, bar in bars.items()}
    if spec.labels.negative:
        bars = clearing_bars(outcomes, bars, noisy, new)
    types = _type_bars(outcomes, {key: start.at(key).tumor_confidence for key in keys}, noisy)
    by_sequence = {
        key: Thresholds(tumor_confidence=types[key], clear_confidence=bars[key])
        for key in keys
        if key
    }
    doubt = {"tumor_confidence": types[None], "clear_confidence": bars[None]}
    return scaled.model_copy(update=doubt | {"by_sequence": by_sequence})


def _type_bars(outcomes: Sequence[Outcome], start: Bars, noisy: Collection[str]) -> Bars:
    """Fit one threshold for the proven sequences. Where too little is known, it can only rise."""
    proven = {
        key: types_proven([o for o in outcomes if o.evidence.sequence == key], noisy)
        for key in start
    }
    if any(o.evidence.sequence for o in outcomes):
        proven[None] = None  # These pictures are in doubt, and could be of any sequence.
    allowed = {
        key: bar or _USUAL
        for key, bar in start.items()
        if proven[key] or (proven[key] is None and bar is not None)
    }
    answers = [o for o in outcomes if o.evidence.sequence in allowed]
    bars: Bars = dict.fromkeys(start)
    for key, bar in allowed.items():
        fitted = type_threshold(answers, bar, noisy)
        bars[key] = fitted if proven[key] else max(fitted, bar)
    return bars
