"""Taking out noise that fills the air around a head, as in MP2RAGE and other ratio images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_VOXELS = 16  # Along each axis.
_BRIGHT = 0.1  # Of the grey range. Air of a lower mean is not taken for tissue.
_WHITE = 0.9  # Neighbours differ by 1.13 standard deviations in white noise, and less in tissue.
_ROUGH = 0.65  # Of the air's roughness.
_WINDOW = 5


def without_air_noise(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return a volume with bright noise around the head made dark. Any other is returned as is."""
    if min(pixels.shape) < _FEWEST_VOXELS or (roughness := _corner_roughness(pixels)) is None:
        return pixels
    from scipy import ndimage  # It is slow to import, and few volumes come this far.

    values = pixels.astype(np.float32)
    steps = np.zeros_like(values)
    for axis in range(3):
        steps += np.abs(values - np.roll(values, 1, axis))
    smooth = ndimage.uniform_filter(steps, _WINDOW) < 3 * _ROUGH * roughness
    parts, count = ndimage.label(smooth)
    if not count:
        return pixels
    # The window reaches into the noise, so the head's outer voxels seem rough too.
    head = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    head = ndimage.maximum_filter(head, _WINDOW - 2)
    for section in head:
        section[:] = ndimage.binary_fill_holes(section)
    return np.where(head, pixels, pixels.min())


def _corner_roughness(pixels: NDArray[Any]) -> float | None:
    """Return the mean step between neighbours in the corners, if most of those are bright noise."""
    ends = [(slice(max(3, n // 16)), slice(-max(3, n // 16), None)) for n in pixels.shape]
    corners = [pixels[z, y, x] for z in ends[0] for y in ends[1] for x in ends[2]]
    blocks = np.array(corners, np.float32)
    steps = np.mean([np.abs(np.diff(blocks, axis=a)).mean((1, 2, 3)) for a in (1, 2, 3)], axis=0)
    sample = pixels[tuple(slice(None, None, 1 + n // 32) for n in pixels.shape)]
    low, high = np.percentile(sample.astype(np.float32), [0.5, 99.5]).tolist()
    bright = blocks.mean((1, 2, 3)) > low + _BRIGHT * (high - low)
    noisy = bright & (steps > _WHITE * blocks.std((1, 2, 3)))
    return float(np.median(steps[noisy])) if noisy.mean() > 0.5 else None
