"""Imitations of other sequences, from T1.

Nearly every outlined tumour off contrast T1 is a glioma, so a network would take the sequence for
the type. These show it the other types without their enhancement. Tumour-free slices get the same
treatment, so that the imitation itself says nothing.
"""

import numpy as np
from numpy.random import Generator

from tumorsense.training.augment.planes import Plane, blurred, brain_level, grown, head_depth

# Multiples of the brain's grey on T1, from air and bone through fluid to white matter and fat.
_T1_GREYS = np.array([0, 0.16, 0.36, 0.62, 0.9, 1.15, 2.0])
_T2_GREYS = np.array([0, 0.08, 1.0, 0.78, 0.46, 0.32, 0.34])


def without_contrast(rng: Generator, image: Plane, core: Plane | None) -> Plane:
    """Dim whatever enhances under the skull, and the tumour to about the brain's own grey."""
    level = brain_level(image)
    ceiling = np.full_like(image, 1.3 * level)
    reach = _under_skull(image)
    if core is not None:
        mass = blurred(grown(core, 0.006), 1)
        texture = rng.uniform(0.15, 0.45) * (image - blurred(image, 4))
        ceiling += mass * (level * rng.uniform(0.72, 1.1) + texture - ceiling)
        reach = np.maximum(reach, mass)
    excess = np.maximum(image - ceiling, 0)
    return np.asarray(image - reach * rng.uniform(0.85, 1) * excess, np.float32)


def like_t2(rng: Generator, image: Plane, core: Plane | None) -> Plane:
    """Make fluid bright and white matter dark in a T1 slice that does not enhance."""
    greys = _T1_GREYS * brain_level(image) * rng.uniform(0.9, 1.1)
    mapped = np.interp(blurred(image, 0.6), greys, _T2_GREYS * rng.uniform(0.88, 1.12, len(greys)))
    reach = _under_skull(image)
    if core is not None:
        reach = np.maximum(reach, blurred(core, 1))
    scalp = image * rng.uniform(0.4, 1)
    return np.asarray(scalp + reach * (mapped - scalp), np.float32)


def _under_skull(image: Plane) -> Plane:
    return np.clip((head_depth(image) - 0.045) / 0.025, 0, 1)
