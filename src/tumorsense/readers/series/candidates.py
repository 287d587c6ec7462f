"""One series of a study, described well enough to choose it without decoding it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from tumorsense.core.scan import DicomSlice, Scan
from tumorsense.readers.series.sequences import Weighting


@dataclass(frozen=True, eq=False)
class Candidate:
    """A stack of DICOM slices, or one of a patient's volume files.

    Attributes:
        label: What messages call it.
        description: Its own name.
        load: Decodes it, or raises ReadError.
        keys: What selects it besides its description: its number and UID, shortest first.
        weighting: What its header or name says, leaving contrast aside.
        contrast: Whether they say that a contrast agent was given. None if they are silent.
        unusable: Why it is never analysed.
        doubt: Why it is analysed only if the user asks for it. A name can mislead.
        minor: It has few slices, is a screen capture, or shows another part of the body.
        aside: It only accompanies a scan, as a report or raw data does.
        source: One of its DICOM objects.
        protocol: Equal for series that were acquired with the same settings.
        merit: Orders series of one weighting; the greater is the better.
    """

    label: str
    description: str
    load: Callable[[], Scan]
    keys: tuple[str, ...] = ()
    weighting: Weighting | None = None
    contrast: bool | None = None
    unusable: str | None = None
    doubt: str | None = None
    minor: bool = False
    aside: bool = False
    source: DicomSlice | None = None
    protocol: Hashable = None
    merit: tuple[float, ...] = ()

    @property
    def kind(self) -> Weighting | None:
        """Its weighting, with contrast T1 told from plain T1."""
        return "t1c" if self.contrast and self.weighting == "t1" else self.weighting
