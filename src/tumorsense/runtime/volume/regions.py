"""A study's regions: each is outlined by the series that show it, on the reference's grid."""

from collections.abc import Mapping, Sequence

import numpy as np

from tumorsense.core.exam import Series
from tumorsense.models.predictor import Model
from tumorsense.runtime.explain import Values
from tumorsense.runtime.volume.alignment import Aligned
from tumorsense.runtime.volume.fusion import FLOOR
from tumorsense.runtime.volume.maps import region_odds, touching
from tumorsense.runtime.volume.series import Findings

_IN_VIEW = 0.9  # A series that sees less of a finding would give too small a region.


def outliners(
    model: Model, usable: Mapping[Series, Findings], deciding: Series
) -> dict[str, list[Series]]:
    """Return the series that outline each region that the study shows, outermost first."""
    guess = usable[deciding].guess
    if not (model.gives("regions") and guess.shown):
        return {guess.region: [deciding]}
    chosen = {}
    for region in model.spec.regions:
        shown = {s: one for s, one in usable.items() if region.name in one.guess.shown}
        # Where tumours are often invisible, an empty outline would not mean that there is none.
        best = [s for s, one in shown.items() if s is deciding or not _blind(model, one)]
        if best := best or [s for s, one in shown.items() if one.found]:
            chosen[region.name] = best
    return chosen


def _blind(model: Model, one: Findings) -> bool:
    return (one.guess.sequence or one.guess.insensitive) in model.spec.never_cleared_on


def in_view(one: Aligned, deciding: Aligned) -> bool:
    """Say whether a series covers the place of the deciding series' findings."""
    seen = one.carry(np.ones_like(one.findings.outline), 0)[deciding.outline > 0]
    return one is deciding or bool(seen.mean() >= _IN_VIEW)


def outline_regions(
    model: Model, outlining: Mapping[str, Sequence[Aligned]], showing: Sequence[Aligned]
) -> dict[str, Values]:
    """Give each region its extent wherever it meets a finding.

    Args:
        model: That which read the series.
        outlining: By region.
        showing: The series that show the findings. Where the map of the first one's
            region is empty, its findings stand in for it.
    """
    seeds = np.any([one.outline > 0 for one in showing], axis=0)
    outlines = {}
    for index, region in enumerate(model.spec.regions if model.gives("regions") else ()):
        if ones := outlining.get(region.name):
            maps = [one.carry(region_odds(one.findings.sample, index), FLOOR) for one in ones]
            odds = np.mean(maps, axis=0, dtype=np.float32)
            outlines[region.name] = np.where(touching(odds > 0, seeds), odds, -np.abs(odds))
    first, main = showing[0], showing[0].findings.guess.region
    if main not in outlines or outlines[main].max() <= 0:
        real = model.spec.labels.focal or first.findings.log_odds > 0
        outlines[main] = first.outline if real else -np.abs(first.outline)
    return outlines
