"""The ways in which a picture changes on its way from one public dataset into another."""

import io

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from tumorsense.core.scan import Scan
from tumorsense.datasets.duplicates.thumbnails import thumbnail_of


def _resized(image, across, down):
    return image.resize((round(image.width * across), round(image.height * down)))


def _recompressed(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def _margin(image, rng, grey):
    return ImageOps.expand(image, tuple(rng.integers(5, image.width // 3, 4).tolist()), grey)


def _cropped(image, shares):
    return ImageOps.crop(image, tuple(np.multiply(shares, image.size * 2).astype(int).tolist()))


def _gamma(image, power):
    return image.point(lambda grey: round(255 * (grey / 255) ** power))


def _through_opencv(image, change):
    return Image.fromarray(change(np.asarray(image)))


def _noisy(image, rng):
    pixels = np.asarray(image) + rng.normal(0, 5, image.size[::-1])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _mixed(image, rng):
    tone = rng.choice(["gamma", "brightened", "CLAHE", "sharpened", "denoised"])
    for name in (tone, "mirrored or turned", "resized", "black margin", "recompressed"):
        image = ALTERATIONS[name](image, rng)
    return image


ALTERATIONS = {
    "mirrored or turned": lambda image, rng: image.transpose(int(rng.integers(7))),
    "resized": lambda image, rng: _resized(image, *[rng.uniform(0.4, 1.5)] * 2),
    "stretched": lambda image, rng: _resized(image, *rng.uniform(0.6, 1.2, 2)),
    "recompressed": lambda image, rng: _recompressed(image, int(rng.integers(20, 70))),
    "black margin": lambda image, rng: _margin(image, rng, 0),
    "white margin": lambda image, rng: _margin(image, rng, 255),
    "margin removed": lambda image, rng: image.crop(image.point(lambda g: g > 45).getbbox()),
    "cropped": lambda image, rng: _cropped(image, rng.uniform(0, 0.12, 4)),
    "tilted": lambda image, rng: image.rotate(rng.uniform(-10, 10), Image.Resampling.BILINEAR),
    "gamma": lambda image, rng: _gamma(image, rng.choice([0.6, 0.75, 1.3, 1.6])),
    "brightened": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(1.2, 1.7)),
    "contrast": lambda image, rng: ImageEnhance.Contrast(image).enhance(rng.uniform(0.6, 1.6)),
    "equalised": lambda image, rng: ImageOps.equalize(image),
    "CLAHE": lambda image, rng: _through_opencv(image, cv2.createCLAHE(rng.uniform(2, 4)).apply),
    "sharpened": lambda image, rng: image.filter(ImageFilter.UnsharpMask(2, 200)),
    "denoised": lambda image, rng: _through_opencv(
        image, lambda p: cv2.bilateralFilter(p, 5, 50, 50)
    ),
    "blurred": lambda image, rng: image.filter(ImageFilter.GaussianBlur(image.width / 256)),
    "noisy": _noisy,
    "five at once": _mixed,
}
"""By name, a function of a grey Pillow image and a NumPy random generator."""


def drawn_head(seed, side=160, drift=0.0):
    """Return a head with its own band. `drift`, up to 1, moves on to the next slices."""
    rng = np.random.default_rng(seed)
    here, there = rng.standard_normal((2, side, side))
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    depth = np.hypot(x / 0.72, y / 0.86)
    # As in a real head, broad shapes last for more slices than fine ones.
    fine = cv2.GaussianBlur(here * np.sqrt(1 - drift**2) + there * drift, (0, 0), side / 130)
    broad = cv2.GaussianBlur(rng.standard_normal((side, side)), (0, 0), side / 45)
    brain = 110 + 12 * fine / fine.std() + 22 * broad / broad.std()
    pixels = np.select([depth < 0.88, depth < 0.93, depth < 1], [brain, 25, 220], 3)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def saved(image, path):
    """Save a Pillow image in a folder that need not exist, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def thumbnail_from(image):
    """Return the thumbnail of a Pillow image."""
    return thumbnail_of(Scan(np.asarray(image)))


def touched(root, *names):
    """Make empty files under a folder, and return the folder."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root
