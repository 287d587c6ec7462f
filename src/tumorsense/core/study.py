"""What an analysis adds for a study: where to look, how much was seen, and in which series."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tumorsense.core.segmentation import Voxel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Study:
    """How a volume was read. Every field is plain data, ready for JSON.

    Attributes:
        key_voxel: Where to look first: in the main lesion, or else the middle of the head.
        slice_scores: For each stored slice, the strongest fused evidence of tumour, from 0 to 1.
        planes: The planes that were read, the main one first. Empty without geometry.
        step_mm: The widest gap between the slices read in the main plane. A lesion thinner than
            this can be missed. None without geometry.
        whole_brain: Whether the volume is known to cover the whole brain.
        skull_stripped: Whether it looks as if all but the brain was removed.
        sequence: Which of SEQUENCES it is. None if that is in doubt.
    """

    key_voxel: Voxel
    slice_scores: tuple[float, ...] = field(repr=False)
    planes: tuple[str, ...]
    step_mm: float | None
    whole_brain: bool
    skull_stripped: bool
    sequence: str | None

    @property
    def key_slice(self) -> int:
        """The stored slice to look at first, counted from 0."""
        return self.key_voxel[0]


@dataclass(frozen=True, eq=False)
class SeriesRead:
    """One series that the network read.

    Attributes:
        label: What to call it. For DICOM it holds no free text.
        key: The value of `series=` that selects it.
        sequence: Which of SEQUENCES it is. None if that is in doubt.
        named: Which its header or name says, if any. Where they differ, the pixels were trusted.
        probability: Of a finding, from this series alone.
        regions: The names of the regions that it helped to outline.
        matrix: Shape (4, 4); from the LPS millimetres of the Analysis's scan to its own. None if
            it was not registered.
        note: A sentence on what is odd about it, or why it outlines nothing.
    """

    label: str
    key: str
    sequence: str | None
    named: str | None
    probability: float
    regions: tuple[str, ...] = ()
    matrix: NDArray[np.float64] | None = field(default=None, repr=False)
    note: str | None = None
