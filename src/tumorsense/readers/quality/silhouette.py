"""A picture made small enough to judge in microseconds, and the head's shape in it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 128

_TISSUE, _PAPER = 24, 200  # Of 255.
_STROKE = np.ones((3, 3), np.uint8)


def thumbnail(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Sample a square of SIDE pixels, and stretch all but its extreme greys from 0 to 255."""
    small = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    greys = np.sort(small[::3, ::3], axis=None)
    low, high = greys[greys.size // 400], greys[-1 - greys.size // 400]
    if high <= low:
        low, high = small.min(), small.max()
    gain = 255 / (float(high) - float(low)) if high > low else 0.0
    return np.asarray(cv2.convertScaleAbs(np.maximum(small, low) - low, alpha=gain), np.uint8)


def silhouette(small: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return 1 within the outline of each mass of tissue. Text is too thin to count."""
    bright = small > _TISSUE
    # A white margin, or the gutter between two pictures, is no tissue.
    bright[small.min(axis=1) > _PAPER] = bright[:, small.min(axis=0) > _PAPER] = False
    tissue = cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_OPEN, _STROKE)
    outlines, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    head = np.zeros_like(small)
    cv2.drawContours(head, outlines, -1, (1,), cv2.FILLED)
    return head
