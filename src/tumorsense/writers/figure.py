"""An analysis as PNG files: the side-by-side figure, and the mask."""

import textwrap
from functools import cache, lru_cache
from importlib.metadata import distribution

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.view import Edges, View
from tumorsense.writers.overlay import (
    OPACITY,
    Picture,
    colour_bar,
    draw_panels,
    encode,
    side_by_side,
)

_FONT = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
_SIDE = 288
_GAP = 4
_MARGIN = 10
_WIDTH = 3 * _SIDE + 2 * _GAP
_LINE = 120  # Characters that fit across the figure.
_WHITE, _INK, _MUTED = (255, 255, 255), (28, 39, 51), (90, 104, 118)


def figure_png(analysis: Analysis, opacity: float = OPACITY) -> bytes:
    """Draw the key picture beside its Grad-CAM and outline, with the answer and a legend."""
    return encode(draw_figure(analysis, analysis.view(), analysis.scan.name, opacity))


def draw_figure(analysis: Analysis, view: View, name: str, opacity: float = OPACITY) -> Picture:
    """Draw that figure for any view, with `name` under the answer."""
    drawn = draw_panels(view.pixels, view.heatmap, view.mask, side=_SIDE, opacity=opacity)
    panels = [_framed(panel, view.edges) for panel in drawn]
    rows = [_line(analysis.headline, 20, _INK), *(_line(text) for text in _details(analysis, name))]
    if analysis.label is None:
        rows += [np.pad(panels[0], ((6, 0), (0, _WIDTH - _SIDE), (0, 0)), constant_values=255)]
    else:
        rows += [_blank(6), side_by_side(panels, _GAP), _legend(analysis.outlines)]
    return np.vstack([_blank(4), *rows, _line(wording.DISCLAIMER), _blank(4)])


def mask_png(analysis: Analysis) -> bytes:
    """Return a single slice's mask on its own grid: 255 inside the tumour, 0 elsewhere."""
    return encode(analysis.mask.reshape(analysis.mask.shape[-2:]).astype(np.uint8) * np.uint8(255))


def _details(analysis: Analysis, name: str) -> list[str]:
    name = "".join(c if c.isprintable() else "?" for c in name)
    ranked = sorted(analysis.probabilities.items(), key=lambda pair: -pair[1])
    lines = [
        name if len(name) <= _LINE // 2 else "…" + name[-_LINE // 2 :],
        "  ·  ".join(f"{wording.NAMES[label]} {wording.percent(p)}" for label, p in ranked),
        *textwrap.wrap(analysis.reason or "", _LINE),
    ]
    return [line for line in lines if line]


def _framed(panel: Picture, edges: Edges | None) -> Picture:
    """Centre a panel on a black square, with the orientation letters if they are known."""
    square = np.zeros((_SIDE, _SIDE, 3), np.uint8)
    top, left = (_SIDE - panel.shape[0]) // 2, (_SIDE - panel.shape[1]) // 2
    square[top : top + panel.shape[0], left : left + panel.shape[1]] = panel
    if edges is None:
        return square
    image = Image.fromarray(square)
    near, middle, far = _MARGIN, _SIDE // 2, _SIDE - _MARGIN
    places = (middle, near), (far, middle), (middle, far), (near, middle)
    for letter, place in zip(edges, places, strict=True):
        ImageDraw.Draw(image).text(place, letter, _WHITE, _font(13), anchor="mm")
    return np.asarray(image)


@cache
def _legend(outlines: bool) -> Picture:
    image = Image.fromarray(_blank(26))
    step, bar = _SIDE + _GAP, 110
    captions = {
        _MARGIN: "Scan",
        step + _MARGIN: "Grad-CAM     low",
        step + 124 + bar + 6: "high",
        2 * step + _MARGIN: "Tumour outline" if outlines else "This model draws no outline",
    }
    for left, caption in captions.items():
        ImageDraw.Draw(image).text((left, 13), caption, _INK, _font(13), anchor="lm")
    image.paste(Image.fromarray(colour_bar(bar, 10)), (step + 124, 8))
    return np.asarray(image)


@lru_cache(maxsize=64)
def _line(text: str, size: int = 13, colour: tuple[int, int, int] = _MUTED) -> Picture:
    image = Image.new("RGB", (_WIDTH, size * 3 // 2), _WHITE)
    ImageDraw.Draw(image).text((_MARGIN, image.height // 2), text, colour, _font(size), anchor="lm")
    return np.asarray(image)


def _blank(height: int) -> Picture:
    return np.full((height, _WIDTH, 3), 255, np.uint8)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Found without importing Matplotlib, which would double the time to a first result.
    path = str(distribution("matplotlib").locate_file(_FONT))
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
