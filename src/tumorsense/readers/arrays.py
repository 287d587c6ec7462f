"""Arrays of any layout and type to finite grey values."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.readers.limits import check_size
from tumorsense.readers.quality.pictures import checked_picture

SAMPLE_SIDE = 48
"""Colour is measured on about this many rows and columns."""

KEPT_TYPES = (np.uint8, np.uint16, np.int16)
"""Any other type becomes float32."""

_MOST_CHANNELS = 4
_GREY_BINS = 32
_OFF_TINT = 10  # Of 255. JPEG's colour noise stays below this.


def scan_from_array(array: ArrayLike, name: str) -> Scan:
    """Take a picture, with its channels last or first, or a (slice, row, column) stack."""
    pixels = np.asarray(array)
    if pixels.dtype.kind not in "buif":
        raise ReadError(f"{name} must hold real numbers, not {pixels.dtype}.")
    shape = pixels.shape
    if pixels.ndim == 4 and shape[0] == 1:
        pixels = pixels[0]
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise ReadError(
            f"{name} has shape {shape}. Give (row, column), (row, column, channel) "
            "or (slice, row, column)."
        )
    if pixels.ndim == 3 and pixels.shape[2] > _MOST_CHANNELS and _has_channels_first(pixels):
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.ndim == 3 and pixels.shape[2] <= _MOST_CHANNELS:
        check_size(pixels.shape[:2], name)
        grey, colour = to_grey(pixels)
        is_rgb = pixels.shape[2] > 2 and pixels.dtype == np.uint8
        return checked_picture(Scan(grey, name, colour=colour), pixels[..., :3] if is_rgb else None)
    check_size(pixels.shape, name)
    return checked_picture(Scan(finite(pixels), name))


def _has_channels_first(pixels: NDArray[Any]) -> bool:
    """Tell a grey picture in three or four channels from a volume of as many slices."""
    if len(pixels) not in (3, 4):
        return len(pixels) == 1
    return colour_share(finite(_sample(np.moveaxis(pixels[:3], 0, -1)))) < 0.01


def _sample(channels: NDArray[Any]) -> NDArray[Any]:
    rows, columns = (max(1, side // SAMPLE_SIDE) for side in channels.shape[:2])
    return channels[::rows, ::columns]


def finite(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return native uint8, uint16, int16 or float32 values, with NaN as black."""
    if pixels.dtype == bool:
        return np.asarray(pixels * np.uint8(255))
    if (native := pixels.dtype.newbyteorder("=")) in KEPT_TYPES:
        return pixels.astype(native, copy=False)
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32, copy=False)
    if (known := np.isfinite(values)).all():
        return values
    if not known.any():
        return np.zeros_like(values)
    low, high = values.min(where=known, initial=np.inf), values.max(where=known, initial=-np.inf)
    low = np.minimum(low, 0)  # In a mask whose background is NaN, the lowest value is a label.
    return np.nan_to_num(values, nan=low, neginf=low, posinf=high)


def to_grey(channels: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """Return the grey values and `Scan.colour` of (row, column, L, LA, RGB or RGBA) pixels."""
    channels = finite(channels)
    count = channels.shape[2]
    values = channels[..., : 3 if count > 2 else 1]
    if count in (2, 4) and (alpha := channels[..., -1:]).min() < alpha.max():
        # What is transparent is air, so it goes black whatever colour hides under it.
        values = values * (alpha / np.float32(alpha.max()))
    if count <= 2:
        return values[..., 0], 0.0
    values = np.ascontiguousarray(values, np.uint8 if values.dtype == np.uint8 else np.float32)
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY), colour_share(_sample(values))


def colour_share(rgb: NDArray[Any]) -> float:
    """Return the share of pixels whose colour differs from what is usual for their grey.

    A tint gives each grey one colour, so it scores 0. In a photo, one grey has many colours.
    """
    red, green, blue = rgb.reshape(-1, 3).T.astype(np.float32)
    if (red == green).all() and (blue == green).all():
        return 0.0
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    unit = float(rgb.max()) / 255 - float(rgb.min()) / 255
    bins = np.floor((grey - grey.min()) / (unit * 256 / _GREY_BINS))
    _, counts = np.unique(bins, return_counts=True)
    middles = np.cumsum(counts) - (counts + 1) // 2
    levels = np.sort(grey)[middles]
    off_tint = [
        chroma - np.interp(grey, levels, chroma[np.lexsort((chroma, bins))[middles]])
        for chroma in (red - grey, blue - grey)
    ]
    return float(np.mean(np.hypot(*off_tint) > _OFF_TINT * unit))
