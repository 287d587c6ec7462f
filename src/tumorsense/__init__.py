"""Brain MRI in; tumour class, Grad-CAM and outline out. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING

from tumorsense.core.errors import DataError, ModelError, ReadError, TumorSenseError
from tumorsense.core.labels import LABELS

if TYPE_CHECKING:
    from tumorsense.core.analysis import Analysis
    from tumorsense.measure.measurement import measure_mask
    from tumorsense.runtime.analyzer import Analyzer, analyze
    from tumorsense.runtime.longitudinal import compare

__all__ = [
    "LABELS",
    "Analysis",
    "Analyzer",
    "DataError",
    "ModelError",
    "ReadError",
    "TumorSenseError",
    "analyze",
    "compare",
    "measure_mask",
]

# Loaded on first use, so that `tumorsense --help` imports nothing heavy.
_HOMES = {
    "Analysis": "core.analysis",
    "Analyzer": "runtime.analyzer",
    "analyze": "runtime.analyzer",
    "compare": "runtime.longitudinal",
    "measure_mask": "measure.measurement",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tumorsense' has no attribute {name!r}")
    return getattr(import_module(f"tumorsense.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
