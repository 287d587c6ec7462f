"""A study's regions: each is outlined on the series that shows it best, and then carried over."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np
from scipy import ndimage

from tumorsense.core.exam import Series
from tumorsense.core.labels import Region
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.edges import enhancing, snapped
from tumorsense.runtime.explain import Mask, Values, nest
from tumorsense.runtime.volume.alignment import Aligned
from tumorsense.runtime.volume.fusion import NEIGHBOURS
from tumorsense.runtime.volume.maps import draw_mask, enlarged, region_odds, touching
from tumorsense.runtime.volume.sampling import Box
from tumorsense.runtime.volume.series import Findings

_IN_VIEW = 0.9  # A series that sees less of a finding would give too small a region.
_MARGIN_MM = 10.0  # Of the surroundings that a lesion's greys are compared with.
_SPECK_MM3 = 100.0  # A part this small is below what the slices read can show.


def outliners(
    model: Model, usable: Mapping[Series, Findings], deciding: Series
) -> dict[str, Series]:
    """Return the series that outlines each region that the study shows, outermost first."""
    guess = usable[deciding].guess
    if not (model.gives("regions") and guess.shown):
        return {guess.region: deciding}
    chosen = {}
    for region in model.spec.regions:
        order = [*region.sequences, None]
        ranked = {
            series: (series is not deciding, not one.found, order.index(one.guess.sequence))
            for series, one in usable.items()
            if series is deciding or _can_tell(model, one)
            if region.name in one.guess.shown
        }
        if ranked:
            chosen[region.name] = min(ranked, key=ranked.__getitem__)
    return chosen


def _can_tell(model: Model, one: Findings) -> bool:
    """Where tumours are often invisible, an outline can be wrong several times over."""
    return (one.guess.sequence or one.guess.insensitive) not in model.spec.never_cleared_on


def in_view(one: Aligned, deciding: Aligned) -> bool:
    """Say whether a series covers the place of the deciding series' findings."""
    seen = one.carry(np.ones_like(one.findings.outline), 0)[deciding.outline > 0]
    return one is deciding or bool(seen.mean() >= _IN_VIEW)


def draw_regions(
    model: Model, outlining: Mapping[str, Aligned], showing: Sequence[Aligned]
) -> dict[str, Mask]:
    """Give each region its extent wherever it meets a finding, on the reference's own voxels.

    Args:
        model: That which read the series.
        outlining: By region.
        showing: The series that show the findings. Where the map of the first one's region is
            empty, its findings stand in for it.
    """
    first, main = showing[0].findings, showing[0].findings.guess.region
    findings = np.max([one.outline for one in showing], axis=0)
    mapped = {r.name: r for r in model.spec.regions} if model.gives("regions") else {}
    own: dict[Series, Mask] = {}  # The last region that each series outlined.
    masks = {}
    for name, one in outlining.items():
        mask = one.findings.head.blank(bool)[0]
        if name in mapped:
            odds = region_odds(one.findings.sample, [*mapped].index(name))
            seeds = one.carry.back(findings, -1) > 0
            mask = _draw(one.findings.head, mapped[name], odds, seeds, own.get(one.series))
        if name == main and not mask.any() and (model.spec.labels.focal or first.log_odds > 0):
            mask = draw_mask(first.head, first.outline)
        own[one.series], masks[name] = mask, one.carry.mask(mask)
    nest(masks, main)
    return masks


def _draw(head: Head, region: Region, odds: Values, seeds: Mask, outer: Mask | None) -> Mask:
    """Return a region's mask in the file's own voxel order. `outer` is that of the one before."""
    stored, upright = head.blank(bool)
    if region.is_enhancement and outer is not None:
        tumour = head.upright.apply(outer)
        for box in _surroundings(head, head.on_grid(tumour)):
            voxels, values = enlarged(head, odds, box)
            upright[voxels] |= enhancing(tumour[voxels], values, head.block(voxels), head.greys)
        return stored
    kept = touching(odds > 0, seeds)
    odds = np.where(kept, odds, -np.abs(odds))
    for box in _surroundings(head, kept):
        voxels, values = enlarged(head, odds, box)
        stacks = (a.swapaxes(0, head.axes[0]) for a in (values, head.block(voxels)))
        inside = touching(snapped(*stacks).swapaxes(0, head.axes[0]), values > 0)
        parts, _ = ndimage.label(inside, NEIGHBOURS)
        large = np.bincount(parts.ravel()) * prod(head.spacing) >= _SPECK_MM3
        upright[voxels] |= inside & large[parts]
    return stored


def _surroundings(head: Head, cells: Mask) -> Iterator[Box]:
    """Yield a box round each group of cells that lie close together."""
    sides = zip(head.cell_mm, cells.shape, strict=True)
    widths = [1 + 2 * min(round(_MARGIN_MM / mm), length) for mm, length in sides]
    yield from ndimage.find_objects(ndimage.label(ndimage.maximum_filter(cells, widths))[0])
