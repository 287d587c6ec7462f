"""The analysis of a volume."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.evidence import Concern, Evidence
from tumorsense.core.scan import Scan
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import find_head
from tumorsense.runtime.answer import answer
from tumorsense.runtime.volume import gate
from tumorsense.runtime.volume.combine import Aligned, combine, outliners
from tumorsense.runtime.volume.sampling import Sampler
from tumorsense.runtime.volume.series import survey


def analyze_volume(model: Model, scan: Scan, concerns: Sequence[Concern] = ()) -> Analysis:
    """Analyse a (slice, row, column) scan, with or without geometry."""
    head = find_head(scan)
    if reason := gate.volume_refusal(head):
        return answer(model, scan, Evidence.refusal(reason))
    if (findings := survey(Sampler(model, head), None)) is None:
        return answer(model, scan, Evidence.refusal(gate.NOT_BRAIN))
    concerns = (*concerns, *findings.evidence.concerns)
    if sequence := findings.guess.insensitive:
        concerns += (Concern("insensitive", wording.often_invisible(model.spec.labels, sequence)),)
    own = Aligned(findings, head, np.eye(4))
    evidence = replace(findings.evidence, concerns=concerns)
    return combine(model, evidence, findings, own, outliners(model, [own], own))
