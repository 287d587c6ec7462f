"""Taking out noise that fills the air around a head, as in MP2RAGE and other ratio images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_VOXELS = 16  # Along each axis.
_BRIGHT = 0.1  # Of the grey range. Air of a lower mean is not taken for tissue.
_WHITE = 0.9  # Neighbours differ by 1.13 standard deviations in white noise, and less in tissue.
_ALIKE = 0.35  # How far air strays from the corners' mean and roughness, as a share of the latter.
_WINDOW = 5


def without_air_noise(pixels: NDArray[Any]) -> NDArray[Any] | None:
    """Return a volume with the bright noise around its head made dark, or None if it has none."""
    if min(pixels.shape) < _FEWEST_VOXELS or (noise := _corner_noise(pixels)) is None:
        return None
    from scipy import ndimage  # It is slow to import, and few volumes come this far.

    mean, roughness = noise
    values = pixels.astype(np.float32)
    steps = np.zeros_like(values)
    for axis in range(3):
        steps += np.abs(values - np.roll(values, 1, axis)) / 3
    unlike = np.abs(ndimage.uniform_filter(steps, _WINDOW) - roughness) > _ALIKE * roughness
    unlike |= np.abs(ndimage.uniform_filter(values, _WINDOW) - mean) > _ALIKE * roughness
    parts, count = ndimage.label(unlike)
    if not count:
        return None
    head = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    # The window reaches into the noise, so the head's outer voxels seem like air too.
    head = ndimage.maximum_filter(head, _WINDOW - 2)
    for section in head:
        section[:] = ndimage.binary_fill_holes(section)
    return np.where(head, pixels, pixels.min())


def _corner_noise(pixels: NDArray[Any]) -> tuple[float, float] | None:
    """Return the corners' mean, and mean step between neighbours, if most are bright noise."""
    ends = [(slice(max(3, n // 16)), slice(-max(3, n // 16), None)) for n in pixels.shape]
    corners = [pixels[z, y, x] for z in ends[0] for y in ends[1] for x in ends[2]]
    blocks = np.array(corners, np.float32)
    means = blocks.mean((1, 2, 3))
    steps = np.mean([np.abs(np.diff(blocks, axis=a)).mean((1, 2, 3)) for a in (1, 2, 3)], axis=0)
    sample = pixels[tuple(slice(None, None, 1 + n // 32) for n in pixels.shape)]
    low, high = np.percentile(sample.astype(np.float32), [0.5, 99.5]).tolist()
    noisy = (means > low + _BRIGHT * (high - low)) & (steps > _WHITE * blocks.std((1, 2, 3)))
    if noisy.mean() <= 0.5:
        return None
    return float(np.median(means[noisy])), float(np.median(steps[noisy]))
