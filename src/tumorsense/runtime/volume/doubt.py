"""Keeping a `no_tumor` from being `ok` for reasons that its probability does not show."""

from dataclasses import replace

from tumorsense.core.analysis import Analysis
from tumorsense.core.labels import NO_TUMOR


def with_doubt(analysis: Analysis, doubt: str | None) -> Analysis:
    """Make a `no_tumor` uncertain if there is a doubt. A tumour that was found stands."""
    if doubt is None or analysis.label != NO_TUMOR:
        return analysis
    reason = f"{doubt} {analysis.reason or 'A tumour cannot be ruled out.'}"
    return replace(analysis, status="uncertain", reason=reason)
