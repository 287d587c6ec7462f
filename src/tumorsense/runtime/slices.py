"""The analysis of a single slice."""

from functools import partial

from tumorsense.core.analysis import Analysis, Maps
from tumorsense.core.labels import NO_TUMOR
from tumorsense.core.scan import Scan
from tumorsense.models.predictor import Model
from tumorsense.preprocess.slices import prepare
from tumorsense.runtime.explain import heatmap, outline
from tumorsense.runtime.refusal import picture_refusal, slice_refusal
from tumorsense.runtime.status import decide


def analyze_slice(model: Model, scan: Scan) -> Analysis:
    """Analyse an upright (row, column) picture."""
    result = partial(Analysis, scan, model.identity, outlines=model.outlines)
    if reason := picture_refusal(scan):
        return result("refused", reason=reason)
    prepared = prepare(scan.pixels, model.spec.size, scan.spacing or (1, 1))
    (raw,) = model.run([prepared.image])
    result = partial(result, gate=None if raw.gate is None else float(raw.gate))
    if reason := slice_refusal(prepared, raw, model.spec):
        return result("refused", reason=reason)
    verdict = decide(raw.logits, model.spec.calibration)
    found = raw, verdict.label, prepared.placement
    maps = Maps(partial(heatmap, *found), partial(outline, *found))
    return result(
        **verdict._asdict(),
        logits=tuple(raw.logits.tolist()),
        maps=None if verdict.label == NO_TUMOR else maps,
    )
