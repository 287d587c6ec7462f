"""From one patient's scans on several dates to their comparison."""

import os
from collections.abc import Sequence
from functools import cache

from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import TumorSenseError
from tumorsense.measure.comparison import Comparison, compare_measurements
from tumorsense.measure.measurement import Labels, Measurement, measure_mask
from tumorsense.readers.read import Source
from tumorsense.runtime.analyzer import Analyzer


def compare(
    *scans: Source | Analysis | Measurement,
    masks: Sequence[str | os.PathLike[str]] = (),
    labels: Labels | None = None,
    series: str | int | None = None,
    model: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Measure the change between two or more scans of one patient.

    Args:
        scans: Anything that `analyze` takes, or results of `analyze` or `measure_mask`. Undated
            scans are taken in this order.
        masks: A file for each scan, in place of the model's outlines.
        labels: What their values mean, as for `measure_mask`.
        series: Which series of each study to use. The best one if None.
        model: A model folder or `hf://` address. The bundled model if None.

    Raises:
        TumorSenseError: If a scan cannot be read or is refused, or they outline unlike things.
    """
    if masks and len(masks) != len(scans):
        raise TumorSenseError(f"Give a mask for each of the {len(scans)} scans, or none.")
    analyzer = cache(lambda: Analyzer(model))
    dates = []
    for at, scan in enumerate(scans):
        if isinstance(scan, Analysis | Measurement):
            if masks:
                raise TumorSenseError("Masks go with scans. A result has its own outline.")
            dates.append(Measurement.of(scan) if isinstance(scan, Analysis) else scan)
        elif masks:
            dates.append(measure_mask(scan, masks[at], labels, series))
        else:
            dates.append(Measurement.of(analyzer().analyze(scan, series)))
    return compare_measurements(dates)
