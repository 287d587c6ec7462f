"""The same head with the other answer, so that recognising the scanner does not pay."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tumorsense.training.augment.planes import Masks, Plane, blurred, brain_level, resized, warp

_SEARCH_SIZE = 64
_SYMMETRIC = 0.55  # Sagittal slices correlate less than this with their mirror image.


def find_midline(image: Plane) -> NDArray[np.float64] | None:
    """Return the (2, 3) matrix that centres the head's midline, or None if it has none."""
    small = resized(image, _SEARCH_SIZE)
    detail = blurred(small, 0.8) - blurred(small, 3)
    middle, reach = (_SEARCH_SIZE - 1) / 2, 8
    best, found = _SYMMETRIC, None
    for degrees in range(-12, 13, 2):
        turned = warp(_turn(middle, degrees), detail, _SEARCH_SIZE)
        mirrored = np.pad(turned[:, ::-1], ((0, 0), (reach, reach)))
        scores = cv2.matchTemplate(mirrored, turned, cv2.TM_CCORR_NORMED)[0]
        if scores.max() > best:
            best, found = scores.max(), (degrees, (int(scores.argmax()) - reach) / 2)
    if found is None:
        return None
    matrix = _turn((len(image) - 1) / 2, found[0])
    matrix[0, 2] += found[1] * len(image) / _SEARCH_SIZE
    return matrix


def mirror_half(
    image: Plane, masks: Masks, midline: NDArray[np.float64], keep_tumor: bool
) -> tuple[Plane, Masks] | None:
    """Build a head from one half and its mirror image. None if the tumour nears the midline.

    Doubling the tumour's half too keeps perfect symmetry from meaning "healthy".
    """
    size = len(image)
    tumor = warp(midline, np.max([*masks.values()], axis=0), size)
    step = -1 if tumor[:, : size // 2].sum() > tumor[:, size // 2 :].sum() else 1
    if tumor[:, ::step][:, : int(0.54 * size)].any():
        return None
    keep = (np.arange(size) >= size // 2) == keep_tumor

    def doubled(values: Plane) -> Plane:
        values = warp(midline, values, size)[:, ::step]
        return np.where(keep, values, values[:, ::-1])

    return doubled(image), {region: doubled(mask) for region, mask in masks.items()}


def paste_tumor(
    rng: Generator, host: Plane, donor: Plane, donor_mask: Plane
) -> tuple[Plane, Plane] | None:
    """Blend a donor's tumour into a tumour-free slice. None if it does not fit in the brain."""
    size = len(host)
    inside = np.argwhere(donor_mask > 0.5)
    if not len(inside):
        return None
    y, x = inside.mean(axis=0)
    matrix = np.asarray(
        cv2.getRotationMatrix2D((x, y), rng.uniform(0, 360), rng.uniform(0.6, 1.1)), np.float64
    )
    matrix[:, 2] += size * rng.uniform([0.27, 0.2], [0.73, 0.6]) - [x, y]
    mask = warp(matrix, donor_mask, size)
    under = host[mask > 0.5]
    host_level = brain_level(host)
    if under.size < size**2 / 500 or np.mean(abs(under - host_level) < 0.4 * host_level) < 0.75:
        return None
    patch = warp(matrix, donor, size) * (host_level / brain_level(donor))
    if np.mean(abs(patch[mask > 0.5] - under)) < 0.25 * host_level:
        return None  # A tumour that looks like its new surroundings would only be label noise.
    opacity = np.clip(2 * blurred(mask, size / 80), 0, 1)
    return np.clip(host + opacity * (patch - host), 0, 1), mask


def _turn(middle: float, degrees: float) -> NDArray[np.float64]:
    return np.asarray(cv2.getRotationMatrix2D((middle, middle), degrees, 1), np.float64)
