"""Dataset rows as prepared slices, held in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError, ReadError
from tumorsense.core.labels import NO_TUMOR
from tumorsense.core.scan import Scan
from tumorsense.core.upright import Upright
from tumorsense.datasets.duplicates.thumbnails import read_each
from tumorsense.datasets.rows import Row
from tumorsense.models.predictor import Model
from tumorsense.preprocess.slices import prepare
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.read import read_item
from tumorsense.runtime.status import tumor_log_odds
from tumorsense.runtime.volume.analyze import analyze_volume
from tumorsense.training.augment import from_bytes, resized

_Masks = tuple[NDArray[np.bool_], NDArray[np.bool_]]

_STEP_MM = 7.0  # Closer slices of one volume are near copies.
_COARSEST_PIXEL_MM = 3.1  # A plane cut across thicker slices is too blurred to learn from.
_SMALLEST_TUMOR_MM2 = 80.0  # A slice that grazes the tumour is neither a yes nor a no.
_SMALLEST_HEAD_MM2 = 2500.0
_SURE_LOG_ODDS = 2.0
_SURE_OF_A_STUDY = 0.9


@dataclass(frozen=True, eq=False)
class Example:
    """One slice to learn from.

    Attributes:
        image: Square, from 0 to 255.
        mask: The share of each pixel that is tumour, from 0 to 255. None if it is not known.
        label: The slice's own label. A tumour volume also has `no_tumor` slices.
        row: Where it came from.
    """

    image: NDArray[np.uint8]
    mask: NDArray[np.uint8] | None
    label: str
    row: Row


def load_examples(
    rows: Sequence[Row], size: int, advance: Callable[[], object], guide: Model | None = None
) -> list[Example]:
    """Prepare every row, or name those that cannot be read. See `examples_of`."""
    examples, causes = [], []
    for result in read_each(rows, lambda row: examples_of(row, size, guide)):
        if isinstance(result, ReadError):
            causes.append(str(result))
        else:
            examples += result
        advance()
    if causes:
        raise DataError(
            f"{len(causes):,} files cannot be used; `tumorsense audit` lists them all and writes "
            f"a table without them. The first: {causes[0]}"
        )
    return examples


def load_outliers(folder: Path, size: int) -> list[NDArray[np.uint8]]:
    """Prepare the pictures under a folder. What a header refuses needs no teaching."""
    scans = map(read_item, find_items([folder]))
    return [
        to_bytes(prepare(scan.pixels, size).image)
        for scan in scans
        if scan.pixels.ndim == 2 and not scan.refusal
    ]


def outlined_by(model: Model, example: Example) -> Example:
    """Give a tumour without a mask the model's own outline, if the model is sure of one.

    Otherwise only tumour-free slices would teach the outline, and fine-tuning would shrink it.
    """
    if example.mask is not None or example.label == NO_TUMOR:
        return example
    (raw,) = model.run([resized(from_bytes(example.image), model.spec.size)])
    if raw.outline is None or tumor_log_odds(raw.logits) < _SURE_LOG_ODDS:
        return example
    inside = resized(raw.outline, len(example.image), cv2.INTER_LINEAR) > 0
    return replace(example, mask=to_bytes(inside.astype(np.float32)))


def examples_of(row: Row, size: int, guide: Model | None = None) -> list[Example]:
    """Prepare a picture, or cut a volume in every plane that its voxels allow.

    In a tumour volume without a mask, the guide's outline says which slices show the tumour.
    """
    scan = row.read_scan()
    masks: _Masks | None = row.read_masks(scan)
    if scan.pixels.ndim == 3:
        if guide and row.label != NO_TUMOR and masks is None:
            masks = _found_by(guide, scan)
        return list(_cut(row, scan, masks, size))
    mask = masks[0] if masks and masks[0].any() else None
    return [_example(row, row.label, scan.pixels, mask, size, scan.spacing or (1, 1))]


def to_bytes(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Store values from 0 to 1 in a quarter of the memory."""
    return (values * 255).round().astype(np.uint8)


def _example(
    row: Row,
    label: str,
    pixels: NDArray[Any],
    mask: NDArray[np.bool_] | None,
    size: int,
    spacing: tuple[float, float] = (1, 1),
) -> Example:
    prepared = prepare(pixels, size, spacing)
    placed = None if mask is None else to_bytes(prepared.placement.to_input(mask))
    return Example(to_bytes(prepared.image), placed, label, row)


def _found_by(model: Model, scan: Scan) -> _Masks | None:
    analysis = analyze_volume(model, scan)
    if analysis.probabilities.get(NO_TUMOR, 1) > 1 - _SURE_OF_A_STUDY:
        return None
    # The model may have missed a part, so none of the other slices counts as tumour-free.
    return analysis.mask, np.ones_like(analysis.mask)


def _cut(row: Row, scan: Scan, masks: _Masks | None, size: int) -> Iterator[Example]:
    if scan.affine is None or (row.label != NO_TUMOR and not (masks and masks[0].any())):
        return  # Nothing says which way is up, or which slices show the tumour.
    upright = Upright.of(scan.affine)
    tumor, abnormal = masks or (np.zeros(scan.pixels.shape, bool),) * 2
    tissue_level = scan.pixels.mean()
    for axis in range(3):
        spacing = upright.pixel_spacing(axis)
        if max(spacing) > _COARSEST_PIXEL_MM:
            continue
        mm2 = spacing[0] * spacing[1]
        step = max(1, round(_STEP_MM / upright.spacing[axis]))
        stacks = (
            np.moveaxis(upright.apply(volume), axis, 0)[step // 2 :: step]
            for volume in (scan.pixels, tumor, abnormal)
        )
        for pixels, mask, anything in zip(*stacks, strict=True):
            if mask.sum() * mm2 >= _SMALLEST_TUMOR_MM2:
                yield _example(row, row.label, pixels, mask, size, spacing)
            elif not anything.any() and (pixels > tissue_level).sum() * mm2 >= _SMALLEST_HEAD_MM2:
                yield _example(row, NO_TUMOR, pixels, None, size, spacing)
