"""How well labels can be guessed without looking at the brain."""

import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from tumorsense.core.scan import Scan
from tumorsense.datasets.splits import fold_numbers
from tumorsense.readers.files import File, sniff
from tumorsense.readers.pictures import FORMATS
from tumorsense.readers.quiet import quiet

FEWEST_PICTURES = 20

_BORDER = 0.03
_FOLDS = 5
_MOST_PICTURES = 2000


class Shortcut(NamedTuple):
    """The scores of a classifier that sees only size, format and border, on unseen groups.

    Attributes:
        accuracy: The share of pictures that it labels rightly.
        baseline: The share of the commonest label, which is what guessing reaches.
        balanced: The mean of the labels' recalls. Guessing reaches one over their number.
    """

    accuracy: float
    baseline: float
    balanced: float


def traits(picture: Scan) -> list[float]:
    """Describe a (row, column) picture by its size and its outermost pixels."""
    pixels = picture.pixels
    height, width = pixels.shape
    down, across = (max(1, round(side * _BORDER)) for side in pixels.shape)
    strips = pixels[:down], pixels[-down:], pixels[:, :across], pixels[:, -across:]
    border = np.concatenate([strip.ravel() for strip in strips]).astype(np.float32)
    greys = (border.mean(), border.std(), border.min(), border.max(), np.mean(border == 0))
    return [height, width, height / width, *map(float, greys)]


def shortcut_score(
    pictures: Sequence[tuple[Path, Sequence[float]]], labels: Sequence[str], groups: Sequence[int]
) -> Shortcut | None:
    """Cross-validate a random forest on files' formats and `traits`.

    None if there are too few pictures, labels or groups.
    """
    if len(labels) < FEWEST_PICTURES:
        return None
    chosen = np.random.default_rng(0).permutation(len(labels))[:_MOST_PICTURES].tolist()
    truth = [labels[at] for at in chosen]
    held = [groups[at] for at in chosen]
    if len(set(truth)) < 2 or len(set(held)) < 2:
        return None
    forest = RandomForestClassifier(30, min_samples_leaf=2, random_state=0)
    features = [[*_format(pictures[at][0]), *pictures[at][1]] for at in chosen]
    values = np.nan_to_num(np.array(features, np.float32))
    folds = PredefinedSplit(fold_numbers(truth, held, _FOLDS))
    with quiet():  # scikit-learn warns of labels with few pictures.
        guesses = cross_val_predict(forest, values, truth, cv=folds)
    return Shortcut(
        float(np.mean(guesses == truth)),
        max(Counter(truth).values()) / len(truth),
        float(balanced_accuracy_score(truth, guesses)),
    )


def _format(path: Path) -> tuple[float, float, float]:
    """Return codes for the extension and for how pixels are stored, and JPEG's coarseness."""
    stored, coarseness = "", 0.0
    if path.is_file() and sniff(File(path, str(path)).head()) == "picture":
        with quiet(), suppress(OSError), Image.open(path, formats=FORMATS) as image:
            stored = f"{image.format} {image.mode}"
            coarseness = sum(getattr(image, "quantization", {}).get(0, ()))
    suffix, kind = (zlib.crc32(ascii(text).encode()) % 1000 for text in (path.suffix, stored))
    return suffix, kind, coarseness
