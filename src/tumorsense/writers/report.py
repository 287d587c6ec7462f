"""The one-page case report."""

from typing import NamedTuple

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.privacy import redactor
from tumorsense.core.upright import PLANES
from tumorsense.core.view import Edges, View
from tumorsense.readers.names import base_name
from tumorsense.writers.html import render
from tumorsense.writers.overlay import Panels, Picture, colour_bar, draw_panels

_SIDE = 420
_FEWEST_TO_CUT = 10  # Across fewer slices, another plane is only a stripe.
_MOST_POINTS = 400


class _Tile(NamedTuple):
    picture: Picture
    caption: str
    edges: Edges | None


def case_report(analysis: Analysis) -> str:
    """Return a self-contained HTML page that prints on one sheet. It names no patient."""
    return render(
        "report.html",
        analysis=analysis,
        tiles=_tiles(analysis),
        legend=colour_bar(64, 1),
        curve=_curve(analysis.study.slice_scores) if analysis.study else "",
        base_name=base_name,
        private=redactor(analysis.scan),
    )


def _tiles(analysis: Analysis) -> list[_Tile]:
    """Draw the key picture three ways, and then the other planes through the same point."""
    if analysis.scan.refusal:
        return []
    key = analysis.view()
    panels = _panels(key)
    tiles = [_Tile(panels.original, (key.plane or "scan").capitalize(), key.edges)]
    if analysis.label is None:
        return tiles
    outline = "Tumour outline" if analysis.outlines else "This model draws no outline"
    tiles += [
        _Tile(panels.heatmap, "Grad-CAM", key.edges),
        _Tile(panels.outline, outline, key.edges),
    ]
    if analysis.study and key.plane and min(analysis.scan.pixels.shape) >= _FEWEST_TO_CUT:
        for axis, plane in enumerate(PLANES):
            if plane != key.plane:
                view = analysis.view(axis)
                tiles.append(_Tile(_panels(view).outline, plane.capitalize(), view.edges))
    return tiles


def _panels(view: View) -> Panels:
    return draw_panels(view.pixels, view.heatmap, view.mask, side=_SIDE)


def _curve(scores: tuple[float, ...]) -> str:
    """Return the points of an SVG polygon, one step for each slice, in a box of 100 by 100."""
    peaks = [run.max() for run in np.array_split(scores, min(len(scores), _MOST_POINTS))]
    steps = (
        f"{100 * at / len(peaks):.2f},{100 * (1 - peak):.1f}"
        for index, peak in enumerate(peaks)
        for at in (index, index + 1)
    )
    return f"0,100 {' '.join(steps)} 100,100"
