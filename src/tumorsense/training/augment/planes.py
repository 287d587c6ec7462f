"""Square pictures with greys from 0 to 1, and the operations that all augmentations share."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

type Plane = NDArray[np.float32]
type Masks = dict[str, Plane]
"""The regions that are known, by name. Each gives the share of a pixel that it covers."""


def from_bytes(values: ArrayLike) -> Plane:
    """Turn greys from 0 to 255 into values from 0 to 1."""
    return np.asarray(values, np.float32) / np.float32(255)


def to_bytes(values: Plane) -> NDArray[np.uint8]:
    """Store values from 0 to 1 in a quarter of the memory."""
    return (values * 255).round().astype(np.uint8)


def warp(matrix: NDArray[np.float64], values: Plane, size: int) -> Plane:
    """Resample through a (2, 3) matrix into a square."""
    return np.asarray(cv2.warpAffine(values, matrix, (size, size)), np.float32)


def resized(values: Plane, size: int, method: int = cv2.INTER_AREA) -> Plane:
    """Resample into a square."""
    return np.asarray(cv2.resize(values, (size, size), interpolation=method), np.float32)


def blurred(values: Plane, sigma: float) -> Plane:
    """Apply a Gaussian blur."""
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)


def smooth_noise(rng: Generator, cells: int, size: int) -> Plane:
    """Return a square of noise whose features are about size / cells pixels wide."""
    return resized(rng.standard_normal((cells, cells), np.float32), size, cv2.INTER_CUBIC)


def depth_in(inside: NDArray[np.bool_]) -> Plane:
    """Return each pixel's distance from the outside, as a share of the square's side."""
    distance = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(distance[1:-1, 1:-1] / len(inside), np.float32)


def grown(mask: Plane, share: float) -> Plane:
    """Dilate a mask by a share of the square's side."""
    distance = cv2.distanceTransform((mask < 0.5).view(np.uint8), cv2.DIST_L2, 3)
    return np.maximum(mask, distance <= share * len(mask), dtype=np.float32)


def head_depth(image: Plane) -> Plane:
    """Return the depth below the head's convex outline. All zero for a blank picture."""
    head = np.zeros(image.shape, np.uint8)
    if (points := cv2.findNonZero((blurred(image, 2) > 0.1).view(np.uint8))) is not None:
        cv2.fillConvexPoly(head, cv2.convexHull(points), 1)
    return depth_in(head > 0)


def brain_level(image: Plane) -> float:
    """Return the typical grey of brain tissue, from the middle of the picture."""
    quarter = len(image) // 4
    return max(0.05, float(np.median(image[quarter:-quarter:2, quarter:-quarter:2])))


def random_text(rng: Generator, length: int) -> str:
    """Return printable characters."""
    return bytes(rng.integers(40, 123, length).tolist()).decode()
