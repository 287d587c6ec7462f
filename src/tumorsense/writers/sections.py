"""A cut through a scan, drawn with the outline of each region that is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Segmentation, Voxel
from tumorsense.core.upright import PLANES
from tumorsense.core.view import View
from tumorsense.writers.overlay import (
    OPACITY,
    OUTLINE_COLOUR,
    Colour,
    Panels,
    draw_panels,
    region_colour,
)


class Section(NamedTuple):
    """A view, and its pictures."""

    view: View
    panels: Panels


def outline_colours(segmentation: Segmentation) -> dict[str, Colour]:
    """Return the colour of each mask. That of the lesions comes first, and is always cyan."""
    others = {
        region.name: region_colour(place)
        for place, region in enumerate(segmentation.regions)
        if region.name in segmentation.masks and region.name != segmentation.region
    }
    return {segmentation.region: OUTLINE_COLOUR, **others}


def analysis_section(
    analysis: Analysis,
    side: int,
    axis: int | None = None,
    voxel: Voxel | None = None,
    opacity: float = OPACITY,
    heatmap_label: str | None = None,
) -> Section:
    """Draw the key picture, another plane through the key voxel, or the stored slice of a voxel."""
    assert analysis.scan is not None
    if voxel is None and (study := analysis.study):
        voxel = study.key_voxel
        axis = PLANES.index(study.planes[0]) if axis is None and study.planes else axis
    elif voxel is None and analysis.lesions:
        voxel = analysis.lesions[0].voxel
    heatmap = analysis.heatmap_of(heatmap_label) if heatmap_label else analysis.heatmap
    return draw_section(analysis.scan, analysis.segmentation, axis, voxel, side, heatmap, opacity)


def draw_section(
    scan: Scan,
    segmentation: Segmentation | None,
    axis: int | None,
    voxel: Voxel | None,
    side: int,
    heatmap: NDArray[np.float32] | None = None,
    opacity: float = OPACITY,
) -> Section:
    """Draw one cut. `axis` and `voxel` are as for `View.through`, and `side` is in pixels."""
    mask = segmentation.mask if segmentation else np.zeros(scan.pixels.shape, bool)
    view = View.through(scan, heatmap, mask, axis, voxel)
    others = [
        (View.through(scan, None, segmentation.masks[name], axis, voxel).mask, colour)
        for name, colour in (outline_colours(segmentation).items() if segmentation else ())
        if segmentation and name != segmentation.region
    ]
    maps = view.pixels, view.heatmap, view.mask
    return Section(view, draw_panels(*maps, side=side, opacity=opacity, others=others))
