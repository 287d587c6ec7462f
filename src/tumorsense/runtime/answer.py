"""The one place that makes an Analysis, so that each has its status from `decide`."""

from typing import Any

from tumorsense.core.analysis import Analysis
from tumorsense.core.evidence import Evidence
from tumorsense.core.scan import Scan
from tumorsense.models.predictor import Model
from tumorsense.runtime.status import decide


def answer(model: Model, scan: Scan | None, evidence: Evidence, **fields: Any) -> Analysis:
    """Decide on the evidence. `fields` are further attributes of the Analysis."""
    return Analysis(
        scan,
        model.identity,
        *decide(evidence, model.spec),
        labels=model.spec.labels,
        evidence=evidence,
        outlines=model.outlines,
        figure=_figure,
        **fields,
    )


def _figure(analysis: Analysis) -> bytes:
    from tumorsense.writers.figure import figure_png  # Only Jupyter asks for it.

    return figure_png(analysis)
