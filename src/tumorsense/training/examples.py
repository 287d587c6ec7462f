"""Dataset rows as prepared slices. They lie in a file, which every loader process maps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.scan import Scan
from tumorsense.core.upright import Upright
from tumorsense.datasets.rows import Row
from tumorsense.preprocess.slices import prepare
from tumorsense.training.augment.planes import Masks, Plane, from_bytes, to_bytes
from tumorsense.training.targets import CORE, REGIONS, WHOLE

type Regions = Mapping[str, NDArray[np.bool_]]

_STEP_MM = 7.0  # Closer slices of one volume are near copies.
_COARSEST_PIXEL_MM = 3.1  # A plane cut across thicker slices is too blurred to learn from.
_SMALLEST_TUMOR_MM2 = 80.0  # A slice that grazes the tumour is neither a yes nor a no.
_SMALLEST_HEAD_MM2 = 2500.0
_CLEAR_MM = 15.0  # Where only the core is known, nearer slices may well show its oedema.


class Cut(NamedTuple):
    """A prepared slice.

    Attributes:
        planes: Shape (2, side, side): the greys, then a bit for each of REGIONS.
        regions: Those that are known.
        present: Whether this slice shows the row's finding. None if it only grazes it.
    """

    planes: NDArray[np.uint8]
    regions: tuple[str, ...]
    present: bool | None


@dataclass(frozen=True, eq=False)
class Example:
    """One slice to learn from: a Cut of a row, with its planes at `offset` in `file`."""

    row: Row
    regions: tuple[str, ...]
    present: bool | None
    file: Path
    offset: int
    side: int

    @classmethod
    def store(cls, row: Row, cut: Cut, file: Path) -> Example:
        """Append a cut to a file."""
        with file.open("ab") as stream:
            offset = stream.tell()
            stream.write(cut.planes.tobytes())
        return cls(row, cut.regions, cut.present, file, offset, cut.planes.shape[-1])

    def read(self) -> tuple[Plane, Masks]:
        """Return the image and its masks. The mapping ends here, so memory does not fill up."""
        image, bits = np.memmap(self.file, np.uint8, "r", self.offset, (2, self.side, self.side))
        return from_bytes(image), {
            region: np.asarray(bits >> REGIONS.index(region) & 1, np.float32)
            for region in self.regions
        }


def cuts_of(scan: Scan, masks: Regions, present: bool, side: int) -> list[Cut]:
    """Prepare a picture, or cut a volume in every plane that its voxels allow."""
    if not present or not any(mask.any() for mask in masks.values()):
        masks = {}
    if scan.pixels.ndim == 2:
        return [_cut(scan.pixels, masks, present, side, scan.spacing or (1, 1))]
    if scan.affine is None or (present and not masks):
        return []  # Nothing says which way is up, or which slices show the tumour.
    upright = Upright.of(scan.affine)
    pixels = upright.apply(scan.pixels)
    masks = {region: upright.apply(mask) for region, mask in masks.items()}
    return [cut for axis in range(3) for cut in _along(axis, upright, pixels, masks, side)]


def _along(
    axis: int, upright: Upright, pixels: NDArray[Any], masks: Regions, side: int
) -> Iterator[Cut]:
    spacing = upright.pixel_spacing(axis)
    if max(spacing) > _COARSEST_PIXEL_MM:
        return
    mm2, step_mm = spacing[0] * spacing[1], upright.spacing[axis]
    stacks = {region: np.moveaxis(mask, axis, 0) for region, mask in masks.items()}
    areas = {region: stack.sum(axis=(1, 2)) * mm2 for region, stack in stacks.items()}
    touched = np.flatnonzero(np.sum([*areas.values()], axis=0))
    margin_mm = 0 if WHOLE in masks else _CLEAR_MM
    tissue_level = pixels.mean()
    step = max(1, round(_STEP_MM / step_mm))
    for index in range(step // 2, pixels.shape[axis], step):
        image = np.moveaxis(pixels, axis, 0)[index]
        clear = (np.abs(touched - index) * step_mm > margin_mm).all()
        if index in touched:
            shows = areas.get(CORE, next(iter(areas.values())))[index] >= _SMALLEST_TUMOR_MM2
            own = {region: stack[index] for region, stack in stacks.items()}
            if max(area[index] for area in areas.values()) >= _SMALLEST_TUMOR_MM2:
                yield _cut(image, own, True if shows else None, side, spacing)
        elif clear and (image > tissue_level).sum() * mm2 >= _SMALLEST_HEAD_MM2:
            yield _cut(image, {}, False, side, spacing)


def _cut(
    pixels: NDArray[Any],
    masks: Regions,
    present: bool | None,
    side: int,
    spacing: tuple[float, float],
) -> Cut:
    prepared = prepare(pixels, side, spacing)
    bits = np.zeros((side, side), np.uint8)
    for region, mask in masks.items():
        bits |= (prepared.placement.to_input(mask) > 0.5).view(np.uint8) << REGIONS.index(region)
    return Cut(np.stack([to_bytes(prepared.image), bits]), tuple(masks), present)
