"""Mask files, read for their values and not for how they look."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tumorsense.core.scan import Scan
from tumorsense.readers.arrays import finite
from tumorsense.readers.files import File, sniff
from tumorsense.readers.pictures import read_picture
from tumorsense.readers.volumes import read_volume


def read_mask(path: Path) -> Scan:
    """Read a picture or volume on the grid that its scan would have. The background is 0."""
    if sniff(File(path, str(path)).head()) == "picture":
        return read_picture(path, str(path), lambda image: (_labels(image), 0.0), as_stored=True)
    return read_volume(path, str(path))


def _labels(image: Image.Image) -> NDArray[Any]:
    if image.mode in ("1", "L", "I", "F") or image.mode.startswith("I;16"):
        return finite(np.asarray(image))
    rgba = np.asarray(image.convert("RGBA"))
    values, alpha = rgba[..., :3].max(axis=2), rgba[..., 3]
    if alpha.min() == 0:  # Paint on a clear layer, which may be black paint.
        values = np.where(alpha > 0, values, 0) if values[alpha > 0].any() else alpha
    if image.mode == "P":
        # A coloured palette only displays labels, which are its indices. A grey one holds them.
        indices = np.asarray(image)
        if np.ptp(rgba[..., :3], axis=2).any() and not values[indices == 0].any():
            return np.where(alpha > 0, indices, 0)
    return np.asarray(values)
