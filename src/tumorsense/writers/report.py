"""The one-page case report."""

from typing import NamedTuple

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.upright import PLANES
from tumorsense.core.view import Edges
from tumorsense.writers import captions
from tumorsense.writers.html import render
from tumorsense.writers.overlay import OPACITY, Picture, colour_bar
from tumorsense.writers.sections import analysis_section, outline_colours

_SIDE = 420
_FEWEST_TO_CUT = 10  # Across fewer slices, another plane is only a stripe.
_MOST_POINTS = 400


class Tile(NamedTuple):
    """A picture on a page."""

    picture: Picture
    caption: str
    edges: Edges | None


def case_report(
    analysis: Analysis,
    opacity: float = OPACITY,
    heatmap_label: str | None = None,
    identify: bool = False,
) -> str:
    """Return a self-contained HTML page that prints on one sheet.

    The arguments are those of `figure_png`. Without `identify`, it names no DICOM patient.
    """
    return render(
        "report.html",
        analysis=analysis,
        identify=identify,
        captions=captions,
        tiles=_tiles(analysis, opacity, heatmap_label),
        legend=colour_bar(64, 1),
        colours=outline_colours(analysis.segmentation) if analysis.segmentation else {},
        curve=_curve(analysis.study.slice_scores) if analysis.study else "",
    )


def _tiles(analysis: Analysis, opacity: float, heatmap_label: str | None) -> list[Tile]:
    """Draw the key picture three ways, and then the other planes through the same point."""
    if analysis.scan is None:
        return []
    key, panels = analysis_section(analysis, _SIDE, None, None, opacity, heatmap_label)
    tiles = [Tile(panels.original, (key.plane or "scan").capitalize(), key.edges)]
    if analysis.label is None and analysis.segmentation is None:
        return tiles
    outline = "Outline" if analysis.segmentation else "This model draws no outline"
    tiles += [
        Tile(panels.heatmap, captions.heatmap_title(analysis, heatmap_label), key.edges),
        Tile(panels.outline, outline, key.edges),
    ]
    if analysis.study and key.plane and min(analysis.scan.pixels.shape) >= _FEWEST_TO_CUT:
        for axis, plane in enumerate(PLANES):
            if plane != key.plane:
                view, panels = analysis_section(analysis, _SIDE, axis)
                tiles.append(Tile(panels.outline, plane.capitalize(), view.edges))
    return tiles


def _curve(scores: tuple[float, ...]) -> str:
    """Return the points of an SVG polygon, one step for each slice, in a box of 100 by 100."""
    peaks = [run.max() for run in np.array_split(scores, min(len(scores), _MOST_POINTS))]
    steps = (
        f"{100 * at / len(peaks):.2f},{100 * (1 - peak):.1f}"
        for index, peak in enumerate(peaks)
        for at in (index, index + 1)
    )
    return f"0,100 {' '.join(steps)} 100,100"
