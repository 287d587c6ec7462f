"""The small picture of a head that copies and fingerprints are found from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.core.upright import Upright
from tumorsense.datasets.duplicates.descriptors import (
    COARSE,
    DESCRIPTOR,
    SIDE,
    Floats,
    coarse_band,
    from_unit,
    radius,
    resample,
)
from tumorsense.datasets.reading import read_each
from tumorsense.datasets.rows import Row
from tumorsense.preprocess.head import grey_range, head_box


@dataclass(frozen=True, eq=False, slots=True)
class Thumbnail:
    """What is kept of a scan: about 10 kB.

    Attributes:
        head: The head, stretched over a square of side SIDE, with its greys from 0 to 255.
        place: The warp from that square to the whole picture, both spanning -1 to 1.
        descriptors: That of the head, which outlasts margins and crops, and that of the whole
            picture, which outlasts filters that hide where the head ends.
    """

    head: NDArray[np.uint8]
    place: NDArray[np.float64]
    descriptors: Floats


Thumbnails = Mapping[Row, Thumbnail]

_DRAFT = 112
_TO_UNIT = np.linalg.inv(from_unit(SIDE))
_RADIUS = radius(_DRAFT // 2)
_CORNERS, _MIDDLE = _RADIUS > 1.15, _RADIUS < 0.7
_CLOSING = np.ones((7, 7), np.uint8)


def read_thumbnails(
    rows: Sequence[Row], advance: Callable[[], object] = lambda: None
) -> Thumbnails:
    """Read every row once, for splits, leaks and fingerprints. Unreadable rows are left out.

    Args:
        rows: The whole dataset, all splits included.
        advance: Called after each row, for a progress bar.
    """
    thumbnails = {}
    for row, result in zip(
        rows, read_each(rows, lambda r: thumbnail_of(r.read_scan())), strict=True
    ):
        if not isinstance(result, ReadError):
            thumbnails[row] = result
        advance()
    return thumbnails


def key_slice(scan: Scan) -> NDArray[Any]:
    """Return the picture that stands for a scan: itself, or a volume's middle axial slice."""
    pixels = scan.pixels
    if pixels.ndim == 3:
        pixels = Upright.of(scan.affine).apply(pixels)
        pixels = pixels.squeeze() if pixels.squeeze().ndim == 2 else pixels[len(pixels) // 2]
    return np.ascontiguousarray(pixels, np.uint8 if pixels.dtype == np.uint8 else np.float32)


def thumbnail_of(scan: Scan) -> Thumbnail:
    """Reduce a scan to what margins, size, proportions and grey range do not change."""
    pixels = key_slice(scan)
    rows, columns = head_box(pixels)
    draft = _square(pixels[rows, columns], _DRAFT)
    framing, air = _framing(draft)
    head = resample(draft, from_unit(_DRAFT) @ framing @ _TO_UNIT, SIDE, air)
    whole = cv2.resize(pixels, (4 * COARSE, 4 * COARSE))  # A whole factor shrinks far quicker.
    edges = [[columns.start, rows.start], [columns.stop, rows.stop]]
    start, stop = 2 * np.divide(edges, pixels.shape[::-1]) - 1
    descriptors = [DESCRIPTOR.of(coarse_band(each)) for each in (head, _square(whole, COARSE))]
    return Thumbnail(
        head, _box((start + stop) / 2, (stop - start) / 2) @ framing, np.array(descriptors)
    )


def _square(pixels: NDArray[Any], side: int) -> NDArray[np.uint8]:
    small = cv2.resize(pixels.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    low, high = grey_range(small)
    if high - low <= 1e-5 * abs(high):
        return np.zeros((side, side), np.uint8)
    return np.asarray(np.clip((small - low) * (255 / (high - low)), 0, 255).round(), np.uint8)


def _framing(draft: NDArray[np.uint8]) -> tuple[NDArray[np.float64], float]:
    """Place the head by its moments, which move less than its box. Also return the air's grey."""
    small = cv2.blur(cv2.resize(draft, _RADIUS.shape, interpolation=cv2.INTER_AREA), (3, 3))
    corners, middle = np.sort(small[_CORNERS]), np.sort(small[_MIDDLE])
    # The neck can fill two of the corners.
    air, tissue = float(corners[corners.size // 4]), float(middle[middle.size // 2])
    if tissue < air + 8:
        return np.eye(3), air
    filled = cv2.morphologyEx(small, cv2.MORPH_CLOSE, _CLOSING, borderType=cv2.BORDER_REFLECT)
    level = 0.2 + 0.7 * air / tissue  # A brightened backdrop is uneven too.
    inside = np.clip(((filled - np.float32(air)) / (tissue - air) - level) / 0.3, 0, 1)
    moments = cv2.moments(inside)
    if (mass := moments["m00"]) < 0.05 * inside.size:
        return np.eye(3), air
    centre = (np.array([moments["m10"], moments["m01"]]) / mass + 0.5) * 2 / len(inside) - 1
    # An even ellipse reaches two standard deviations. The rest is room for the scalp.
    reach = 2.1 * np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / mass) * 2 / len(inside)
    return _box(centre, reach), air


def _box(centre: NDArray[np.float64], reach: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([[reach[0], 0, centre[0]], [0, reach[1], centre[1]], [0, 0, 1]])
