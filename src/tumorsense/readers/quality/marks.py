"""Rings and arrows drawn on the head. Captions lie outside it, and do no harm."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.readers.quality.silhouette import SIDE, silhouette, thumbnail

_VIVID = 60  # Of 255, between a pixel's channels, beyond the picture's own tint.
_FEWEST_VIVID = 6  # Pixels of the thumbnail.
_INK = 0.9  # Of the brightest grey.
_PURE = 0.97
_SHORTEST_PIXELS = 16  # In fewer, anatomy looks straight or round too.
_LARGEST_SIDE = 512
_SHORTEST = 0.08  # Of the head's width.
_SCALP = np.ones((7, 7), np.uint8)
_HALO = np.ones((3, 3), np.uint8)


def has_coloured_marks(rgb: NDArray[Any]) -> bool:
    """Whether there is paint on the head, given (row, column, 3) colours from 0 to 255."""
    small = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    red, green, blue = cv2.split(small)
    brightest = cv2.max(cv2.max(red, green), blue)
    chroma = brightest - cv2.min(cv2.min(red, green), blue)
    if np.count_nonzero(chroma > _VIVID) < _FEWEST_VIVID:
        return False
    inside = chroma[_interior(silhouette(thumbnail(brightest))) > 0]
    tint = np.median(inside) if inside.size else 0
    return bool(np.count_nonzero(inside > _VIVID + 2 * tint) >= _FEWEST_VIVID)


def has_white_marks(pixels: NDArray[Any], head: NDArray[np.uint8]) -> bool:
    """Whether a hard-edged stroke of pure white on the head is an ellipse or an arrow.

    Anatomy can be as white, but it fades at its edges and is not so regular.
    """
    step = -(-max(pixels.shape) // _LARGEST_SIDE)
    grey = np.ascontiguousarray(pixels[::step, ::step])
    low, top = cv2.minMaxLoc(grey)[:2]
    level = low + _INK * (top - low)
    ink = (grey >= (int(level) if grey.dtype.kind in "iu" else level)).view(np.uint8)
    area = np.count_nonzero(head) / head.size * grey.size
    shortest = max(_SHORTEST_PIXELS, _SHORTEST * area**0.5)
    if np.count_nonzero(ink) < shortest:
        return False
    interior = _interior(head)
    for outline in cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) < 2 * shortest:
            continue
        x, y, width, height = cv2.boundingRect(outline)
        middle = (y + height // 2) * SIDE // len(grey), (x + width // 2) * SIDE // grey.shape[1]
        if not interior[middle] or width * height > area / 2:  # The scalp can be a white ring.
            continue
        if not (_is_arrow(outline) or _is_ellipse(outline)):
            continue
        box = slice(max(0, y - 3), y + height + 3), slice(max(0, x - 3), x + width + 3)
        if _is_hard_stroke(grey[box], ink[box], low, top):
            return True
    return False


def _interior(head: NDArray[np.uint8]) -> NDArray[Any]:
    return cv2.erode(head, _SCALP, borderValue=(0,))


def _is_ellipse(outline: NDArray[Any]) -> bool:
    centre, axes, degrees = cv2.fitEllipse(outline)
    if not min(axes) > max(_SHORTEST_PIXELS + 6, max(axes) / 2.5):
        return False
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turned = (outline[:, 0] - centre) @ np.array([[cos, -sin], [sin, cos]])
    off = np.abs(np.linalg.norm(2 * turned / axes, axis=1) - 1) * min(axes) / 2
    return bool(off.mean() < 0.5)


def _is_arrow(outline: NDArray[Any]) -> bool:
    """Whether it has a straight shaft of even width, and a head that is wider."""
    corners = cv2.approxPolyDP(outline, 1.5, closed=True)[:, 0]
    if not 5 <= len(corners) <= 16:
        return False
    edges = corners - np.roll(corners, 1, axis=0)
    lengths = np.linalg.norm(edges, axis=1)
    shaft = np.argsort(lengths)[-2:]
    narrow, long = sorted(cv2.minAreaRect(outline)[1])
    if lengths[shaft[0]] < max(_SHORTEST_PIXELS, long / 2):
        return False
    parallel = edges[shaft[0]] @ edges[shaft[1]] < -0.995 * lengths[shaft].prod()
    width = cv2.contourArea(outline) / long + 1
    return bool(parallel and narrow > max(7, 1.8 * width))


def _is_hard_stroke(grey: NDArray[Any], ink: NDArray[Any], low: float, top: float) -> bool:
    near = cv2.dilate(ink, _HALO)
    beyond = grey[cv2.dilate(near, _HALO) > near]
    if np.count_nonzero(ink) > 0.4 * ink.size or not beyond.size:
        return False
    pure = np.median(grey[ink > 0]) > low + _PURE * (top - low)
    return bool(pure and np.median(beyond) < low + 0.7 * (top - low))
