"""What another scanner, protocol or export does to the greys. The anatomy stays in place."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np
from numpy.random import Generator

from tumorsense.preprocess.head import grey_range
from tumorsense.training.augment.planes import (
    Plane,
    blurred,
    from_bytes,
    resized,
    smooth_noise,
    to_bytes,
)

type Transform = Callable[[Generator, Plane], Plane]


def apply_some(rng: Generator, image: Plane, chances: Iterable[tuple[Transform, float]]) -> Plane:
    """Apply each transform, in order, with its own probability."""
    for transform, chance in chances:
        if rng.random() < chance:
            image = np.clip(transform(rng, image), 0, 1, dtype=np.float32)
    return image


def bias_field(rng: Generator, image: Plane, usual: float = 0.12, strong: float = 0.4) -> Plane:
    """Multiply by a smooth field, as a receive coil does. One in four is as strong as at 7 T."""
    strength = strong if rng.random() < 0.25 else usual
    return rescale(rng, image * np.exp(strength * smooth_noise(rng, 3, len(image))))


def rescale(rng: Generator, image: Plane) -> Plane:
    """Stretch the greys over the whole range, as `prepare` does."""
    low, high = grey_range(image)
    return (image - low) / max(high - low, 1e-3)


def gamma(rng: Generator, image: Plane, log_range: tuple[float, float] = (-0.45, 0.35)) -> Plane:
    """Raise the greys to a power."""
    return image ** float(np.exp(rng.uniform(*log_range)))


def grey_curve(rng: Generator, image: Plane, knots: int = 6, spread: float = 0.55) -> Plane:
    """Map the greys through a random rising curve, which changes the contrast between tissues."""
    heights = np.cumsum([0, *np.exp(spread * rng.standard_normal(knots))])
    curve = np.interp(image, np.linspace(0, 1, knots + 1), heights / heights[-1])
    return np.asarray(curve, np.float32)


def window(rng: Generator, image: Plane, floor: float = 0.14, ceiling: float = 0.6) -> Plane:
    """Narrow the display window, as in exported pictures."""
    low = rng.uniform(0, floor)
    return (image - low) / (rng.uniform(ceiling, 1) - low)


def low_resolution(rng: Generator, image: Plane, least: float = 0.33) -> Plane:
    """Resample coarsely and back, at times along one axis only, as across thick slices."""
    size = len(image)
    sides = [int(size * rng.uniform(least, 0.9))] * 2
    if rng.random() < 0.3:
        sides[rng.integers(2)] = size
    coarse = np.asarray(cv2.resize(image, sides, interpolation=cv2.INTER_AREA), np.float32)
    return resized(coarse, size, cv2.INTER_LINEAR)


def sharpen(rng: Generator, image: Plane, most: float = 1.5) -> Plane:
    """Apply an unsharp mask."""
    return image + rng.uniform(0.3, most) * (image - blurred(image, rng.uniform(0.7, 2)))


def noise(rng: Generator, image: Plane, most: float = 0.045) -> Plane:
    """Add noise and take the magnitude, which lifts the air as in a magnitude image."""
    grain = smooth_noise(rng, int(len(image) * rng.uniform(0.5, 1)), len(image))
    return np.abs(image + rng.uniform(0.005, most) * grain)


def few_greys(rng: Generator, image: Plane, fewest: int = 12) -> Plane:
    """Round to a few dozen greys."""
    levels = int(rng.integers(fewest, 4 * fewest))
    return (image * levels).round() / levels


def jpeg(rng: Generator, image: Plane, worst: int = 30) -> Plane:
    """Compress and decode."""
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(worst, 90))]
    encoded = cv2.imencode(".jpg", to_bytes(image), quality)[1]
    return from_bytes(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)))


SCANNER: list[tuple[Transform, float]] = [
    (bias_field, 0.45),
    (gamma, 0.6),
    (grey_curve, 0.35),
    (window, 0.3),
    (low_resolution, 0.18),
    (sharpen, 0.22),
    (noise, 0.3),
    (few_greys, 0.03),
    (jpeg, 0.15),
]
