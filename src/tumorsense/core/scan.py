"""Pixels with their geometry, and how they were picked from what the user gave."""

from dataclasses import dataclass, field
from math import hypot
from typing import TYPE_CHECKING, Any, NamedTuple

from tumorsense.core.evidence import Concern

if TYPE_CHECKING:  # Finding files needs `Skipped`, and should not wait for NumPy.
    import numpy as np
    from numpy.typing import NDArray
    from pydicom import Dataset


class Skipped(NamedTuple):
    """A file, series or slice that was not analysed. `what` is the user's text, so escape it."""

    what: str
    why: str


class Choice(NamedTuple):
    """The series chosen from a study.

    Attributes:
        description: Its `Series.label`.
        why: A sentence that gives the reason for the choice.
    """

    description: str
    why: str


class DicomSlice(NamedTuple):
    """Where a slice came from.

    Attributes:
        header: The source object through group 0028, or up to its pixel data if it has
            frames. It names the patient.
        frame: The frame number, from 1, in a multi-frame object. Otherwise None.
    """

    header: Dataset
    frame: int | None


class NiftiForms(NamedTuple):
    """How a NIfTI file places its voxels, for a map on the same grid to copy.

    Attributes:
        qform: Its matrix, in the file's own axes and units, and its code. (None, 0) if not set.
        sform: The same.
        units: The header's code for those units.
        voxel_size: Along the file's first three axes, in those units.
        mirrored: Whether they may mirror the head, as one does if they mirror each other.
    """

    qform: tuple[NDArray[np.float64] | None, int]
    sform: tuple[NDArray[np.float64] | None, int]
    units: int
    voxel_size: tuple[float, ...]
    mirrored: bool = False


@dataclass(frozen=True, eq=False)
class Scan:
    """A picture or a volume, as its file stores it.

    Attributes:
        pixels: Finite grey values of any real type; brighter means more signal. The shape is
            (row, column) for a picture or a lone DICOM slice, and (slice, row, column) for a
            volume. A volume file keeps its three axes even if one has length one.
        name: Its exam's name. It can be the user's text, so escape it.
        affine: Shape (4, 4); maps (slice, row, column) to LPS millimetres. A lone DICOM slice is
            slice 0. None if not known, which can be so for a volume too.
        colour: The share of pixels whose colour is not a tint of their grey value.
        spacing: The (row, column) millimetres of a pixel. Taken from the affine if there is one,
            and sometimes known without it.
        refusal: Why these pixels must not be analysed: they are a label map, say.
        skipped: What else the study held, and which slices it lacked.
        series: For a study, the series that these pixels are.
        dicom: The source of each slice, in order; empty if the scan is not DICOM. An entry is
            None where the series lacks a slice, and its neighbours were blended to fill the gap.
        forms: Set for a NIfTI file.
        concerns: What reading it showed that speaks against a confident answer.
    """

    pixels: NDArray[Any]
    name: str = ""
    affine: NDArray[np.float64] | None = None
    colour: float = 0.0
    spacing: tuple[float, float] | None = None
    refusal: str | None = None
    skipped: tuple[Skipped, ...] = ()
    series: Choice | None = None
    dicom: tuple[DicomSlice | None, ...] = field(default=(), repr=False)
    forms: NiftiForms | None = field(default=None, repr=False)
    concerns: tuple[Concern, ...] = ()

    def __post_init__(self) -> None:
        if self.affine is not None:
            rows, columns = (hypot(*self.affine[:3, axis]) for axis in (1, 2))
            object.__setattr__(self, "spacing", (rows, columns))
