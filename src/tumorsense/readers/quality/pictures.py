"""What has been done to a picture since the scanner made it. All is judged on a thumbnail."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.evidence import Concern
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.quality.contents import not_a_slice
from tumorsense.readers.quality.marks import has_coloured_marks, has_white_marks
from tumorsense.readers.quality.padding import without_padding
from tumorsense.readers.quality.silhouette import SIDE, silhouette, thumbnail

_INVERTED = Skipped("Inversion", "Black and white were swapped, and have been swapped back.")
_WHITE_AIR = "The air round the head is white, so black and white may be swapped."
_TILED = "The picture holds several slices. Give each as a picture of its own, or the whole study."
_PHOTO = "This looks like a photo of a screen or film, which hides detail. Export the scan itself."
_MARKED = "Something is drawn on the scan, such as a ring or an arrow. Use it without the marks."

_SMALLEST_SIDE = 32
_WHITE, _DARK_TISSUE, _BLACK = 215, 105, 25  # Of 255.
_TRUE_BLACK, _UNEVEN, _CAST, _DETAIL = 8, 6, 2, 48
_VALLEY = 0.25  # Between two heads, of the lower one's height.


def checked_picture(scan: Scan, rgb: NDArray[Any] | None = None, camera: bool = False) -> Scan:
    """Undo padding and inversion, refuse masks and noise, and name what else can mislead.

    Args:
        scan: As it was decoded.
        rgb: Its colours at any size, if it has some.
        camera: Whether its file says that a camera took it.
    """
    pixels = without_padding(scan.pixels)
    if pixels.ndim != 2 or min(pixels.shape) < _SMALLEST_SIDE:
        return replace(scan, pixels=pixels)
    small = thumbnail(pixels)
    if refusal := not_a_slice(pixels, small):
        return replace(scan, refusal=refusal)
    notes = scan.skipped
    white_air = _has_white_air(small)
    # Most tissue is dark, so that dark tissue on white may as well be a head that was cut out.
    if white_air and np.median(small[small <= _WHITE]) > _DARK_TISSUE:
        pixels, small, notes = _inverse(pixels), 255 - small, (*notes, _INVERTED)
        white_air = False
    head = silhouette(small)
    if white_air:
        cause = _WHITE_AIR
    elif camera or (_has_uneven_air(small) and _may_be_photo(pixels, rgb)):
        cause = _PHOTO
    elif _is_tiled(head):
        cause = _TILED
    elif (rgb is not None and has_coloured_marks(rgb)) or has_white_marks(pixels, head):
        cause = _MARKED
    else:
        cause = None
    concerns = (Concern("unreliable_input", cause),) if cause else ()
    return replace(scan, pixels=pixels, skipped=notes, concerns=(*scan.concerns, *concerns))


def _inverse(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype == np.uint8:
        return ~pixels
    values = pixels.astype(np.float32) if pixels.dtype.kind == "i" else pixels
    return np.asarray(values.max() - values)


def _has_white_air(small: NDArray[np.uint8]) -> bool:
    """Whether white air lies all round a head. A white margin has black air within it."""
    if np.count_nonzero(small > _WHITE) < 0.15 * small.size:
        return False
    rows, columns = (np.flatnonzero(np.ptp(small, axis=axis) > _DETAIL) for axis in (1, 0))
    if min(rows.size, columns.size) < SIDE // 8:
        return False
    box = small[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    down, across = (max(1, side // 12) for side in box.shape)
    corners = [box[::y, ::x][:down, :across].mean() for y in (1, -1) for x in (1, -1)]
    white, black = np.count_nonzero(box > _WHITE), np.count_nonzero(box < _BLACK)
    return bool(sum(corner > _WHITE for corner in corners) >= 2 and white > 2 * black)


def _is_tiled(head: NDArray[np.uint8]) -> bool:
    """Whether a gap runs right across the picture, with much of a head on each side."""
    for axis in (0, 1):
        profile = cv2.reduce(head, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        before, after = np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1]
        share = np.cumsum(profile) / max(1, profile.sum())
        lower = np.minimum(before, after)
        alike = lower > 0.6 * profile.max()
        gaps = np.flatnonzero((profile < _VALLEY * lower) & alike & (np.abs(share - 0.5) < 0.3))
        if gaps.size and all(map(_is_solid, np.split(head, gaps[:1], axis=1 - axis))):
            return True
    return False


def _is_solid(part: NDArray[np.uint8]) -> bool:
    """Whether the largest mass is as solid as a head, and not scattered tissue."""
    masses = cv2.findContours(part.copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(masses, key=cv2.contourArea)
    return cv2.contourArea(largest) > 0.5 * cv2.contourArea(cv2.convexHull(largest))


def _may_be_photo(pixels: NDArray[Any], rgb: NDArray[Any] | None) -> bool:
    """Whether it has a colour cast, or no true black."""
    if pixels.dtype != np.uint8:
        return False
    if rgb is not None and np.median(np.ptp(rgb[::4, ::4], axis=2)) >= _CAST:
        return True
    return bool(np.count_nonzero(pixels[::4, ::4] < _TRUE_BLACK) < pixels.size / 16_000)


def _has_uneven_air(small: NDArray[np.uint8]) -> bool:
    """Whether glare lifts the black. A scanner's air is as dark in one place as in another."""
    blocks = cv2.resize(small, (SIDE // 4, SIDE // 4), interpolation=cv2.INTER_AREA)
    # Inversion recovery leaves the air grey and some tissue darker, but the air is still flat.
    if np.count_nonzero(np.abs(blocks - np.median(blocks[0])) <= _UNEVEN) > 0.4 * blocks.size:
        return False
    side = len(blocks) // 2
    return bool(np.ptp(blocks.reshape(2, side, 2, side).min(axis=(1, 3))) > _UNEVEN)
