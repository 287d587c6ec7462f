"""Pictures that are not brain MRI, from which the network learns to refuse."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tumorsense.preprocess.slices import prepare
from tumorsense.training.augment.planes import (
    Plane,
    blurred,
    from_bytes,
    head_depth,
    random_text,
    resized,
    smooth_noise,
    warp,
)
from tumorsense.training.augment.spatial import Pose

_ANY_POSE = Pose(180, (0.8, 1.2), slack=0.2)


def draw_outlier(rng: Generator, real: Sequence[NDArray[np.uint8]], brain: Plane) -> Plane:
    """Return a varied copy of a real outlier, or an invented one, the size of `brain`."""
    size = len(brain)
    if real and rng.random() < 0.72:
        image = _varied(rng, from_bytes(real[int(rng.integers(len(real)))]))
    elif rng.random() < 0.2:
        image = _like_ct(rng, brain)
    elif rng.random() < 0.3:
        image = _like_mask(rng, brain)
    else:
        image = (_texture, _shapes, _noise, _page)[rng.integers(4)](rng, size)
        if image.shape == brain.shape and rng.random() < 0.4:
            image = _on_black(rng, image)
    return prepare(image, size).image


def _varied(rng: Generator, image: Plane) -> Plane:
    """Make many subjects from few. Half stay as they are, since head CT must look like itself."""
    if rng.random() < 0.5:
        return image
    size = len(image)
    image = warp(_ANY_POSE.draw(rng, size, size), image, size)
    if rng.random() < 0.5:
        side = int(size * rng.uniform(0.45, 0.9))
        top, left = rng.integers(size - side, size=2)
        image = resized(image[top : top + side, left : left + side], size, cv2.INTER_LINEAR)
    if rng.random() < 0.2:
        image = 1 - image
    return _on_black(rng, image) if rng.random() < 0.4 else image


def _on_black(rng: Generator, image: Plane) -> Plane:
    """Cut out a head-like blob, so that a blob on black is not enough to pass."""
    size = len(image)
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    radius = np.hypot(x / rng.uniform(0.5, 1), y / rng.uniform(0.7, 1))
    radius = radius + rng.uniform(0, 0.12) * smooth_noise(rng, 4, size)
    rim = rng.choice([0, rng.uniform(0.4, 1)]) * (radius > rng.uniform(0.85, 0.95))
    return np.asarray(np.maximum(image, rim) * (radius < 1), np.float32)


def _like_ct(rng: Generator, brain: Plane) -> Plane:
    """Give a slice the flat, grainy brain and saturated skull of CT in a brain window."""
    size = len(brain)
    depth = head_depth(brain)
    head = depth > 0
    if not head.any():
        return _texture(rng, size)
    scalp, level = rng.uniform(0.005, 0.03), rng.uniform(0.25, 0.6)
    skull = scalp + rng.uniform(0.025, 0.06) + 0.006 * smooth_noise(rng, 8, size)
    soft = blurred(brain, 1.5)
    tissue = level * np.minimum(soft / np.median(soft[head]), 1.1) ** rng.uniform(0.3, 0.8)
    tissue += rng.uniform(0.01, 0.04) * smooth_noise(rng, size // 2, size)
    if rng.random() < 0.3:  # An angiogram's vessels.
        vessels = np.abs(smooth_noise(rng, 12, size)) < 0.05
        tissue += 0.6 * vessels * (smooth_noise(rng, 10, size) > 0.4)
    image = np.where(depth < scalp, 0.7 * level, np.where(depth < skull, 1, tissue)) * head
    return blurred(image.astype(np.float32), 0.8)


def _like_mask(rng: Generator, brain: Plane) -> Plane:
    """Draw a label map: a tumour's blob with its regions, or the tissue classes of a slice."""
    size = len(brain)
    if rng.random() < 0.3:
        values = blurred(brain, rng.uniform(0.5, 3))
    else:
        values = _on_black(rng, _texture(rng, size) * 0.7 + 0.3)
        values = resized(resized(values, int(size * rng.uniform(0.1, 1))), size, cv2.INTER_NEAREST)
    edges = np.sort([0.2, *rng.uniform(0.3, 0.8, rng.integers(3))])
    greys = np.array([0, *rng.uniform(0.2, 1, len(edges))], np.float32)
    return greys[np.digitize(values, edges)]


def _noise(rng: Generator, size: int) -> Plane:
    grain = smooth_noise(rng, int(size * rng.uniform(0.2, 1)), size)
    return np.abs(grain)[: int(size * rng.choice([1, rng.uniform(0.05, 1)]))] / 4


def _texture(rng: Generator, size: int) -> Plane:
    scales = rng.choice([2, 4, 8, 16, 32, 64, size], rng.integers(1, 5))
    image = np.sum([rng.uniform(0.2, 1) * smooth_noise(rng, n, size) for n in scales], axis=0)
    if rng.random() < 0.25:
        image = np.sin(image * rng.uniform(1, 8))
    return np.asarray((image - image.min()) / np.ptp(image), np.float32)


def _shapes(rng: Generator, size: int) -> Plane:
    canvas = np.full((size, size), rng.choice([0, int(rng.integers(256))]), np.uint8)
    for _ in range(int(np.exp(rng.uniform(0, 4.5)))):
        grey, stroke = int(rng.integers(256)), int(rng.choice([-1, -1, 1, 3]))
        a, b = rng.integers(size, size=(2, 2)).tolist()
        if rng.random() < 0.6:
            axes = (size * rng.uniform(0.1, 0.65, 2) ** 2).astype(int).tolist()
            cv2.ellipse(canvas, a, axes, rng.uniform(0, 180), 0, 360, grey, stroke)
        else:
            cv2.rectangle(canvas, a, b, grey, stroke)
    image = blurred(from_bytes(canvas), rng.uniform(0.3, 2))
    return image * (1 - rng.uniform(0, 0.7) * _texture(rng, size))


def _page(rng: Generator, size: int) -> Plane:
    paper = int(rng.choice([0, 230, 255]))
    canvas = np.full((2 * size, 2 * size), paper, np.uint8)
    pitch = int(rng.integers(10, 60))
    for y in range(pitch, 2 * size, pitch):
        text = random_text(rng, int(rng.integers(80)))
        cv2.putText(canvas, text, (pitch, y), cv2.FONT_HERSHEY_SIMPLEX, pitch / 40, 255 - paper)
    return resized(from_bytes(canvas), size)
