"""Drawing a slice with its heatmap and outline. Colour pictures are RGB, 8 bits a channel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
Colour = tuple[int, int, int]

OUTLINE_COLOUR = (0, 229, 255)
"""Cyan, which the colour map never reaches."""

_REGION_COLOURS = ((80, 230, 100), (255, 196, 0), (255, 90, 230))

COLOUR_MAP: Picture = np.ascontiguousarray(
    cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 3)[:, ::-1]
)
"""Shape (256, 3); Inferno, which is perceptually uniform, from no evidence to the most."""

OPACITY = 0.6
_FULLY_SHOWN = 0.25  # Weaker evidence fades out, so that healthy tissue keeps its own grey.
# OpenCV's default finds only runs of one byte, and so misses that a grey pixel repeats its value.
_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 2, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)


class Panels(NamedTuple):
    """One slice three times, all of one size."""

    original: Picture
    heatmap: Picture
    outline: Picture


def region_colour(place: int) -> Colour:
    """Return the colour of the region that has this place in a model's list."""
    return _REGION_COLOURS[place % len(_REGION_COLOURS)]


def grey_window(pixels: NDArray[Any]) -> tuple[float, float]:
    """Return the values to show as black and as white, for a slice or a whole volume."""
    step = max(1, int((pixels.size / 16_000) ** (1 / pixels.ndim)))
    sample = np.sort(pixels[(slice(None, None, step),) * pixels.ndim].astype(np.float32), axis=None)
    skip = sample.size // 1000
    return float(sample[skip]), float(sample[-1 - skip])


def grey_view(pixels: NDArray[Any], window: tuple[float, float] | None = None) -> Picture:
    """Return 8-bit greys. Pass a volume's `grey_window` to show all of its slices alike."""
    low, high = window or grey_window(pixels)
    scaled = (pixels.astype(np.float32) - low) * (255 / (high - low) if high > low else 0.0)
    return np.asarray(np.clip(scaled + 0.5, 0, 255), np.uint8)


def with_heatmap(grey: Picture, heatmap: NDArray[np.float32], opacity: float = OPACITY) -> Picture:
    """Blend a heatmap that runs from 0 to 1 over a grey view of the same shape."""
    picture = _rgb(grey)
    levels = np.asarray(heatmap * 255, np.uint8, order="C")
    left, top, width, height = cv2.boundingRect(levels)
    if width:
        box = slice(top, top + height), slice(left, left + width)
        weight = np.minimum(levels[box] / np.float32(255 * _FULLY_SHOWN), 1) * np.float32(opacity)
        colours = COLOUR_MAP.take(levels[box], axis=0)
        picture[box] = cv2.blendLinear(colours, picture[box], weight, 1 - weight)
    return picture


def with_outline(
    picture: Picture, mask: NDArray[np.bool_], colour: Colour = OUTLINE_COLOUR
) -> Picture:
    """Trace a mask's edge on a copy of a grey or RGB picture of the same size."""
    result = _rgb(picture)
    inside = np.ascontiguousarray(mask, np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.polylines(result, contours, True, colour, 1 + max(mask.shape) // 500, cv2.LINE_AA)
    return result


def draw_panels(
    pixels: NDArray[Any],
    heatmap: NDArray[np.float32],
    mask: NDArray[np.bool_],
    *,
    spacing: tuple[float, float] | None = None,
    side: int = 512,
    opacity: float = OPACITY,
    window: tuple[float, float] | None = None,
    others: Sequence[tuple[NDArray[np.bool_], Colour]] = (),
) -> Panels:
    """Draw a slice as it is, with its heatmap and with its outline, in true proportion.

    Args:
        pixels: Shape (row, column), as are `heatmap` and `mask`.
        heatmap: From 0 to 1.
        mask: True inside the tumour.
        spacing: The (row, column) size of a pixel. Square if None.
        side: The longer side of each panel, in pixels.
        opacity: Of the heatmap, from 0 to 1.
        window: From `grey_window`. This slice's own if None.
        others: More masks to outline, under `mask`.
    """
    extent = np.multiply(pixels.shape, spacing or (1, 1))
    height, width = (max(1, round(length)) for length in (extent * side / extent.max()).tolist())
    grey = _resize(grey_view(pixels, window), width, height)
    outlined = grey
    for each, colour in (*others, (mask, OUTLINE_COLOUR)):
        cover = _resize(each.astype(np.uint8) * np.uint8(255), width, height)
        # A speck may cover no whole pixel of a smaller picture, and must still be seen.
        outlined = with_outline(outlined, cover > cover.max() // 2, colour)
    overlay = with_heatmap(grey, _resize(heatmap, width, height), opacity)
    return Panels(_rgb(grey), overlay, outlined)


def side_by_side(pictures: Sequence[Picture], gap: int = 4) -> Picture:
    """Join RGB pictures of one height, with a white gap between neighbours."""
    space = np.full((pictures[0].shape[0], gap, 3), 255, np.uint8)
    return np.hstack([part for picture in pictures for part in (space, picture)][1:])


def colour_bar(width: int = 256, height: int = 12) -> Picture:
    """Return the heatmap's legend, from 0 at the left to 1 at the right."""
    return np.tile(COLOUR_MAP[np.linspace(0, 255, width).astype(int)], (height, 1, 1))


def encode(picture: Picture, kind: str = "png") -> bytes:
    """Return a grey or RGB picture as the bytes of a `png` or `jpeg` file."""
    stored = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(f".{kind}", stored, _PNG if kind == "png" else ())[1].tobytes()


def _rgb(picture: Picture) -> Picture:
    if picture.ndim == 3:
        return picture.copy()
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB), np.uint8)


def _resize(values: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    # Averaging is slower, and needed only where interpolation would skip pixels.
    method = cv2.INTER_AREA if values.shape[1] > 2 * width else cv2.INTER_LINEAR
    return cv2.resize(np.ascontiguousarray(values), (width, height), interpolation=method)
