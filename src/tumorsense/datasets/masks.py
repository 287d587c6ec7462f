"""A dataset's mask files."""

from collections.abc import Iterable
from pathlib import Path

from tumorsense.core.labels import NO_TUMOR, UNTYPED
from tumorsense.core.scan import Scan
from tumorsense.datasets import figshare
from tumorsense.datasets.reading import read_each
from tumorsense.measure.placement import place_mask
from tumorsense.readers.mask_labels import MaskLabels, Masks
from tumorsense.readers.masks import read_mask


def read_masks(path: Path, scan: Scan, labels: MaskLabels | None, region: str) -> Masks:
    """Read a mask onto its scan's grid, or raise ReadError."""
    mask = figshare.read_mask(path) if figshare.is_mat(path) else read_mask(path)
    return place_mask(mask, scan, labels, region)


def labels_from_masks(paths: Iterable[Path]) -> dict[Path, str]:
    """Return `tumor` or `no_tumor` for each mask, in a dataset that has no other labels.

    A mask that cannot be read counts as `tumor`, and is reported when its scan is read.
    """
    paths = list(dict.fromkeys(paths))
    filled = read_each(paths, lambda path: bool(read_mask(path).pixels.any()))
    return {path: UNTYPED if has else NO_TUMOR for path, has in zip(paths, filled, strict=True)}
