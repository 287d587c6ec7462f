"""What people do to a picture after the scan: captions, rings, arrows and photos of a screen."""

import cv2
import numpy as np
from numpy.random import Generator

from tumorsense.training.augment.intensity import Transform, rescale
from tumorsense.training.augment.planes import (
    Plane,
    blurred,
    from_bytes,
    random_text,
    smooth_noise,
)


def caption(rng: Generator, image: Plane) -> Plane:
    """Add the text along the edges, and at times the frame line, of a picture from a viewer."""
    size = len(image)
    ink = np.zeros(image.shape, np.uint8)
    for _ in range(rng.integers(1, 5)):
        at = (
            int(rng.choice([0.02, 0.65, 0.8]) * size),
            int(rng.choice([0.05, 0.1, 0.93, 0.98]) * size),
        )
        text = random_text(rng, int(rng.choice([3, 7, 12, 45])))
        scale = size / rng.uniform(450, 900)
        cv2.putText(ink, text, at, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 1, cv2.LINE_AA)
    if rng.random() < 0.3:
        inset = int(rng.uniform(0, 0.1) * size)
        cv2.rectangle(ink, (inset, 0), (size - 1 - inset, size - 1), 255, int(rng.integers(1, 4)))
    return np.maximum(image, from_bytes(ink) * rng.uniform(0.5, 1), dtype=np.float32)


def pointer(rng: Generator, image: Plane, tumor: Plane | None = None) -> Plane:
    """Draw a ring, a box or an arrow: at the tumour if one is given, and otherwise anywhere."""
    size = len(image)
    centre, radii = size * rng.uniform(0.25, 0.75, 2), size * rng.uniform(0.04, 0.16, 2)
    if tumor is not None and len(inside := np.argwhere(tumor > 0.5)[:, ::-1]):
        centre, radii = inside.mean(axis=0), rng.uniform(0.55, 0.9) * np.ptp(inside, axis=0) + 3
    ink = np.zeros(image.shape, np.uint8)
    style = 255, int(rng.integers(1, 4)), cv2.LINE_AA
    heading = np.exp(2j * np.pi * rng.random())
    away = np.array([heading.real, heading.imag])
    middle, axes, low, high, tip, tail = np.array(
        [centre, radii, centre - radii, centre + radii, centre + away * radii,
         centre + away * (radii + size * rng.uniform(0.08, 0.25))], int
    ).tolist()  # fmt: skip
    match rng.choice(["ring", "box", "arrow"], p=[0.55, 0.1, 0.35]):
        case "ring":
            cv2.ellipse(ink, middle, axes, 0, 0, 360, *style)
        case "box":
            cv2.rectangle(ink, low, high, *style)
        case _:
            cv2.arrowedLine(ink, tail, tip, *style, tipLength=0.3)
    grey = rng.choice([1, 1, 0, rng.uniform(0.25, 1)])  # A coloured pen turns grey.
    return np.asarray(image + from_bytes(ink) * (grey - image), np.float32)


def screen_photo(rng: Generator, image: Plane) -> Plane:
    """Add the defocus, moiré, glare and lifted black of a phone's photo of a screen."""
    size = len(image)
    y, x = np.ogrid[:size, :size]
    down, across = rng.uniform(-1.6, 1.6, 2)
    moire = np.sin(down * y + across * x + 3 * smooth_noise(rng, 3, size))
    glare = rng.uniform(0.05, 0.35) * np.exp(0.7 * smooth_noise(rng, 3, size).clip(max=1.2))
    lit = blurred(image, rng.uniform(0.4, 1.4)) + 0.6 * glare
    photo = np.asarray(lit * (1 + rng.uniform(0.01, 0.12) * moire), np.float32)
    return rescale(rng, photo)


def invert(rng: Generator, image: Plane) -> Plane:
    """Swap black and white within the head's box, round which `prepare` pads with black."""
    left, top, width, height = cv2.boundingRect((image > 0.15).view(np.uint8))
    box = slice(top, top + height), slice(left, left + width)
    swapped = np.zeros_like(image)
    swapped[box] = 1 - image[box]
    return swapped


HANDLING: list[tuple[Transform, float]] = [(invert, 0.02), (caption, 0.2), (screen_photo, 0.05)]
