"""A person's review: a label, and a label map that is painted with one pen for each region."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis
from tumorsense.core.segmentation import Segmentation, Voxel
from tumorsense.measure.correction import corrected
from tumorsense.measure.lesions import part_at
from tumorsense.writers.captions import volume_titles


class Pen(NamedTuple):
    """What one value of a label map marks.

    Attributes:
        key: The part's, or the region's if no other lies inside it.
        region: The mask that it makes together with the later pens.
        outlined: Whether it is part of the lesions' mask.
    """

    value: int
    key: str
    name: str
    region: str
    outlined: bool


def pens(segmentation: Segmentation | None) -> list[Pen]:
    """Return a pen for each region that is known, outermost first."""
    if segmentation is None:
        return []
    known = [region for region in segmentation.regions if region.name in segmentation.masks]
    names = [region.name for region in known]
    if segmentation.region not in names:
        return [Pen(1, segmentation.region, segmentation.meaning, segmentation.region, True)]
    titles, keys = volume_titles(segmentation), [*(each.part for each in known[:-1]), names[-1]]
    return [
        Pen(region.value, key, titles[key], region.name, place >= names.index(segmentation.region))
        for place, (region, key) in enumerate(zip(known, keys, strict=True))
    ]


def label_map(analysis: Analysis) -> NDArray[np.uint8]:
    """Return each voxel's pen, or 0, in a new array."""
    labels = np.zeros(analysis.mask.shape, np.uint8)
    if segmentation := analysis.segmentation:
        for pen in pens(segmentation):
            labels[segmentation.masks[pen.region]] = pen.value
    return labels


def reviewed(model: Analysis, label: str | None, labels: NDArray[np.uint8] | None) -> Analysis:
    """Return the model's analysis with a person's label and label map, where there are any."""
    segmentation = model.segmentation
    if segmentation is None or labels is None:
        return corrected(model, label)
    masks, inside = {}, np.zeros(labels.shape, bool)
    for pen in reversed(pens(segmentation)):
        masks[pen.region] = inside = inside | (labels == pen.value)
    return corrected(model, label, replace(segmentation, masks=masks))


def dismiss(labels: NDArray[np.uint8], mask: NDArray[np.bool_], voxel: Voxel) -> None:
    """Erase the lesion at a voxel, and its surroundings unless another lesion shares them."""
    lesion = part_at(mask, voxel)
    around = part_at(labels > 0, voxel)
    labels[lesion if (around & mask & ~lesion).any() else around] = 0
