"""Named masks on a scan's grid, whether a model or a person drew them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Final, Literal

from tumorsense.core.labels import REGIONS, Region

if TYPE_CHECKING:  # A table's header needs `volume_names`, and should not wait for NumPy.
    import numpy as np
    from numpy.typing import NDArray

    from tumorsense.core.scan import Scan

Side = Literal["left", "right", "midline"]
Voxel = tuple[int, int, int]
"""(slice, row, column) in the file's own voxel order."""


UNNAMED: Final = "tumor"
"""The key of a mask that does not say which region it marks."""

TOTAL: Final = "total"
"""Among volumes, the key of all that is outlined."""

MOST_TARGETS: Final = 3
"""How many lesions RANO 2.0 follows."""


def volume_names(regions: Sequence[Region]) -> tuple[str, ...]:
    """Return the keys of `volumes_ml`, in order."""
    names, parts = ((region.name for region in regions), (region.part for region in regions))
    return tuple(dict.fromkeys((TOTAL, *names, *parts)))


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What is outlined in a scan. `measure.lesions` finds its lesions, and nothing else does.

    Attributes:
        scan: The grid.
        masks: By region name, each with the shape of `scan.pixels`. A region that is not known is
            left out, since an empty mask says that there is none of it.
        region: The key of the mask whose connected parts are the lesions.
        regions: All that could be known, outermost first.
    """

    scan: Scan = field(repr=False)
    masks: Mapping[str, NDArray[np.bool_]] = field(repr=False)
    region: str = UNNAMED
    regions: tuple[Region, ...] = field(default=REGIONS, repr=False)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """True inside the lesions."""
        return self.masks[self.region]

    @property
    def meaning(self) -> str:
        """What to call `mask`."""
        return next((each.meaning for each in self.regions if each.name == self.region), "tumour")

    @cached_property
    def label_map(self) -> NDArray[np.uint8] | None:
        """Each voxel's `Region.value`, and 0 outside. None unless every region is known."""
        if not self.regions or any(region.name not in self.masks for region in self.regions):
            return None
        values = self.mask.astype("uint8")
        for region in self.regions:
            values[self.masks[region.name]] = region.value
        return values

    @cached_property
    def volumes_ml(self) -> dict[str, float | None]:
        """By `volume_names`. None for a region that is not known, or without a voxel's volume."""
        import numpy as np

        volumes: dict[str, float | None] = dict.fromkeys(volume_names(self.regions))
        if (voxel_ml := self.voxel_ml) is None:
            return volumes
        box = bounding_box(*self.masks.values())
        masks = {name: mask[box] for name, mask in self.masks.items()}
        masks[TOTAL] = np.any(list(masks.values()), axis=0)
        for region, inner in zip_longest(self.regions, self.regions[1:]):
            if region.name in masks and inner is None:
                masks.setdefault(region.part, masks[region.name])
            elif region.name in masks and inner.name in masks:
                masks.setdefault(region.part, masks[region.name] & ~masks[inner.name])
        for name in volumes.keys() & masks:
            volumes[name] = round(int(np.count_nonzero(masks[name])) * voxel_ml, 3)
        return volumes

    @property
    def voxel_ml(self) -> float | None:
        """A voxel's volume. None for a single slice, and without geometry."""
        import numpy as np

        if self.scan.affine is None or self.mask.ndim < 3 or min(self.mask.shape) == 1:
            return None
        return abs(float(np.linalg.det(self.scan.affine[:3, :3]))) / 1000


@dataclass(frozen=True)
class Lesion:
    """One connected part of a mask. Whatever the geometry does not give is None.

    Attributes:
        voxel: A voxel well inside it, on its largest slice.
        volume_ml: None for a single slice.
        longest_mm: Its longest diameter within a slice, from edge to edge.
        perpendicular_mm: Its full width across that diameter, in the same slice.
        side: The patient's side.
        centre_mm: Its centre of mass in patient space: towards the left, the back and the top.
        rano_long_mm: RANO's first diameter, which stays inside the tissue that is measured.
        rano_short_mm: The longest such line at right angles to it.
        rano_product_mm2: Their product.
        rano_region: The tissue that they measure: `enhancing` where the lesion has some.
        measurable: Whether it is large enough to be measurable disease under RANO 2.0.
    """

    voxel: Voxel
    volume_ml: float | None = None
    longest_mm: float | None = None
    perpendicular_mm: float | None = None
    side: Side | None = None
    centre_mm: tuple[float, float, float] | None = None
    rano_long_mm: float | None = None
    rano_short_mm: float | None = None
    rano_product_mm2: float | None = None
    rano_region: str | None = None
    measurable: bool | None = None


def sum_of_products(lesions: Iterable[Lesion]) -> float:
    """Add up the products of RANO's target lesions: the largest measurable ones."""
    products = sorted(each.rano_product_mm2 or 0 for each in lesions if each.measurable)
    return round(float(sum(products[-MOST_TARGETS:])), 1)


def bounding_box(*masks: NDArray[np.bool_]) -> tuple[slice, ...]:
    """Return the smallest box that holds all the masks, so that work on them skips the rest."""
    import numpy as np

    box: tuple[slice, ...] = ()
    for axis in range(masks[0].ndim):
        others = tuple(other for other in range(masks[0].ndim) if other != axis)
        used = np.flatnonzero(np.any([mask[box].any(axis=others) for mask in masks], axis=0))
        box += (slice(int(used[0]), int(used[-1]) + 1) if used.size else slice(0, 0),)
    return box
