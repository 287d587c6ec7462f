"""A result as PNG files: the side-by-side figure, and the mask."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.segmentation import TOTAL, Segmentation, Voxel
from tumorsense.core.view import Edges
from tumorsense.writers import captions
from tumorsense.writers.fonts import font, text_runs
from tumorsense.writers.overlay import OPACITY, Colour, Picture, colour_bar, encode, side_by_side
from tumorsense.writers.sections import analysis_section, draw_section, outline_colours

if TYPE_CHECKING:
    from tumorsense.measure.measurement import Measurement

# The index page crops its thumbnails from figures, so it depends on these sizes too.
_SIDE = 288
_GAP = 4
_MARGIN = 10
_WIDTH = 3 * _SIDE + 2 * _GAP
_LINE = 120  # Characters that fit across the figure.
_WHITE, _INK, _MUTED = (255, 255, 255), (28, 39, 51), (90, 104, 118)


def figure_png(
    analysis: Analysis,
    opacity: float = OPACITY,
    heatmap_label: str | None = None,
    identify: bool = False,
) -> bytes:
    """Draw the key picture beside its Grad-CAM and outline, with the answer and a legend.

    Args:
        analysis: The result.
        opacity: Of the Grad-CAM, from 0 to 1.
        heatmap_label: Whose Grad-CAM to show. The reported class's if None.
        identify: Whether to add a DICOM study's patient ID, path and series description.
    """
    caption = captions.source_line(analysis.exam, analysis.scan, identify)
    return encode(draw_figure(analysis, caption, None, opacity, heatmap_label))


def draw_figure(
    analysis: Analysis,
    caption: str,
    voxel: Voxel | None = None,
    opacity: float = OPACITY,
    heatmap_label: str | None = None,
) -> Picture:
    """Draw that figure with any caption, on the stored slice through `voxel` if one is given."""
    ranked = sorted(analysis.probabilities.items(), key=lambda pair: -pair[1])
    odds = "  ·  ".join(f"{analysis.labels.name(key)} {wording.percent(p)}" for key, p in ranked)
    lines = caption, captions.edit_note(analysis), odds, analysis.reason
    if analysis.scan is None:
        return _page(analysis.headline, lines, [])
    view, drawn = analysis_section(analysis, _SIDE, None, voxel, opacity, heatmap_label)
    panels = [_framed(panel, view.edges) for panel in drawn]
    if analysis.label is None and analysis.segmentation is None:
        return _page(analysis.headline, lines, [_blank(6), _row(panels[:1])])
    titles = "Scan", captions.heatmap_title(analysis, heatmap_label)
    legend = _legend(titles, _outline_key(analysis.segmentation), bar=True)
    return _page(analysis.headline, lines, [_blank(6), _row(panels), legend])


def measurement_png(measurement: Measurement, identify: bool = False) -> bytes:
    """Draw a measured mask in each plane through its largest lesion, with its volumes."""
    scan, segmentation, lesions = measurement.scan, measurement.segmentation, measurement.lesions
    axes = range(3) if segmentation.voxel_ml else [None]
    voxel = lesions[0].voxel if lesions else None
    sections = [draw_section(scan, segmentation, axis, voxel, _SIDE) for axis in axes]
    titles, volumes = captions.volume_titles(segmentation), measurement.volumes_ml
    sizes = (f"{titles[key]} {ml:.1f} mL" for key, ml in volumes.items() if ml is not None)
    count = f"{len(lesions)} lesion{'s' * (len(lesions) != 1)} in the given mask"
    lines = (
        captions.source_line(measurement.exam, scan, identify),
        "  ·  ".join(sizes),
        *measurement.warnings,
    )
    panels = [_framed(panels.outline, view.edges) for view, panels in sections]
    planes = tuple((view.plane or "scan").capitalize() for view, _ in sections[:2])
    headline = count if volumes[TOTAL] is None else f"{count}, {volumes[TOTAL]:.1f} mL in all"
    legend = _legend(planes, _outline_key(segmentation), bar=False)
    return encode(_page(headline, lines, [_blank(6), _row(panels), legend]))


def mask_png(result: Analysis | Measurement) -> bytes:
    """Return a single slice's mask on its own grid: 255 inside the tumour, 0 elsewhere."""
    return encode(result.mask.reshape(result.mask.shape[-2:]).astype(np.uint8) * np.uint8(255))


def _page(headline: str, lines: Iterable[str | None], rows: Sequence[Picture]) -> Picture:
    details = [_line(part) for text in lines for part in textwrap.wrap(text or "", _LINE)]
    top = _blank(4), _line(headline, 20, _INK)
    return np.vstack([*top, *details, *rows, _line(wording.DISCLAIMER), _blank(4)])


def _row(panels: Sequence[Picture]) -> Picture:
    row = side_by_side(panels, _GAP)
    return np.pad(row, ((0, 0), (0, _WIDTH - row.shape[1]), (0, 0)), constant_values=255)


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
        ImageDraw.Draw(image).text(place, letter, _WHITE, font(13), anchor="mm")
    return np.asarray(image)


def _outline_key(segmentation: Segmentation | None) -> tuple[tuple[str, Colour | None], ...]:
    if segmentation is None:
        return (("This model draws no outline", None),)
    colours = outline_colours(segmentation)
    if len(colours) == 1:
        return ((f"Outline of the {segmentation.meaning}", colours[segmentation.region]),)
    return tuple((name.replace("_", " "), colour) for name, colour in colours.items())


@lru_cache(maxsize=32)
def _legend(
    titles: tuple[str, ...], key: tuple[tuple[str, Colour | None], ...], bar: bool
) -> Picture:
    image, step, width = Image.fromarray(_blank(26)), _SIDE + _GAP, 36
    for place, title in enumerate(titles):
        left = _write(image, place * step + _MARGIN, title, colour=_INK)
    if bar and left < 2 * step - width - 66:
        left = _write(image, left + 8, "low", 11) + 3
        image.paste(Image.fromarray(colour_bar(width, 10)), (left, 8))
        _write(image, left + width + 3, "high", 11)
    left = len(titles) * step + _MARGIN
    for text, colour in key:
        if colour:
            image.paste(colour, (left, 9, left + 9, 18))
        left = _write(image, left + (13 if colour else 0), text, colour=_INK) + 12
    return np.asarray(image)


@lru_cache(maxsize=64)
def _line(text: str, size: int = 13, colour: Colour = _MUTED) -> Picture:
    image = Image.new("RGB", (_WIDTH, size * 3 // 2), _WHITE)
    _write(image, _MARGIN, text, size, colour)
    return np.asarray(image)


def _write(
    image: Image.Image, left: int, text: str, size: int = 13, colour: Colour = _MUTED
) -> int:
    """Write along the middle of a strip, and return where the text ends."""
    for run, face in text_runs(text, size):
        ImageDraw.Draw(image).text((left, image.height // 2), run, colour, face, anchor="lm")
        left += round(face.getlength(run))
    return left


def _blank(height: int) -> Picture:
    return np.full((height, _WIDTH, 3), 255, np.uint8)
