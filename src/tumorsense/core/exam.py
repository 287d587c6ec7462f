"""Whatever gets one answer: a picture, a volume or a study, with its series not yet decoded."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields
from typing import Literal

from tumorsense.core.evidence import Concern
from tumorsense.core.scan import DicomSlice, Scan, Skipped

type Weighting = Literal["t1", "t2", "flair", "other"]


@dataclass(frozen=True, eq=False)
class Series:
    """A stack of DICOM slices, a volume file, one channel of one, or a picture.

    Attributes:
        label: What results call it. For DICOM that is its number, sequence and plane.
        read: Decodes it anew, or raises ReadError.
        description: Its own name. In DICOM this is free text, which can name the patient.
        key: The value of `series=` that selects it.
        keys: All that selects it besides its description, shortest first.
        number: Its Series Number.
        weighting: What its header or name says, leaving contrast aside.
        contrast: Whether they say that a contrast agent was given. None if they are silent.
        plane: One of PLANES, if its DICOM header says.
        slices: How many it has, if that is known without decoding it.
        unusable: Why it is never analysed, from its structure.
        on_request: Why it is analysed only if it is asked for, from its structure.
        named_as: Why its name speaks against it. A name can mislead, so it only comes last.
        minor: It has few slices, is a capture, or is said to show another part of the body.
        companion: It only accompanies a scan, as a report or raw data does.
        source: One of its DICOM objects.
        protocol: Equal for series that were acquired with the same settings.
        merit: Orders series of one sequence; the greater is the better.
    """

    label: str
    read: Callable[[], Scan] = field(repr=False)
    description: str = field(default="", repr=False)
    key: str = ""
    keys: tuple[str, ...] = ()
    number: int | None = None
    weighting: Weighting | None = None
    contrast: bool | None = None
    plane: str | None = None
    slices: int | None = None
    unusable: str | None = None
    on_request: str | None = None
    named_as: str | None = None
    minor: bool = False
    companion: bool = False
    source: DicomSlice | None = field(default=None, repr=False)
    protocol: Hashable = field(default=None, repr=False)
    merit: tuple[float, ...] = field(default=(), repr=False)

    @property
    def sequence(self) -> str | None:
        """Its weighting, with contrast T1 (`t1c`) told from plain T1."""
        return "t1c" if self.contrast and self.weighting == "t1" else self.weighting


@dataclass(frozen=True)
class Identifiers:
    """What can name a DICOM study's patient. It is written only if the user asks for it.

    Attributes:
        patient_id: As the header gives it.
        descriptions: Each series' own name, by its label.
        files: The paths behind the counts of skipped and unread files.
    """

    patient_id: str = ""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    files: tuple[Skipped, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class ExamInfo:
    """What is known of an exam without its pixels.

    For DICOM, only `path`, `source` and `identifiers` can name the patient.

    Attributes:
        name: What reports, figures and file names call it: a DICOM study's `study_id`, a BIDS
            study's subject and session, or else `path`.
        path: Where it is, as the user gave it.
        study_id: Twelve hex digits: the same on every run, and distinct for each study.
        is_dicom: Whether it is a DICOM study.
        subject: A keyed hash of the DICOM patient ID, or the BIDS label.
        session: The BIDS label.
        study_date: As YYYY-MM-DD.
        refusal: Why none of it is analysed, from its headers alone.
        requested: Whether the user asked for a series, so that the others are left out.
        skipped: The files and series that are left out. It includes `unread`.
        unread: The files that may hold a structural series, and cannot be read.
        source: One of its DICOM objects, by which a result is filed with the study.
    """

    name: str
    path: str
    study_id: str
    is_dicom: bool = False
    subject: str | None = None
    session: str | None = None
    study_date: str | None = None
    refusal: str | None = None
    requested: bool = False
    skipped: tuple[Skipped, ...] = ()
    unread: tuple[Skipped, ...] = ()
    source: DicomSlice | None = field(default=None, repr=False)
    identifiers: Identifiers = field(default_factory=Identifiers, repr=False)

    @property
    def concerns(self) -> tuple[Concern, ...]:
        """Why it cannot be cleared, whatever its readable series show."""
        return tuple(
            Concern("unread_series", f"Part of the study was not read ({what}). {why}")
            for what, why in self.unread
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Exam(ExamInfo):
    """A study whose series are decoded on demand. A picture is an exam of one. It can be pickled.

    Attributes:
        series: All that it holds, the best first.
        structural: Those that must be read before it is cleared, the best first. There are none
            if it has a `refusal`.
    """

    series: tuple[Series, ...] = ()
    structural: tuple[Series, ...] = ()

    @property
    def info(self) -> ExamInfo:
        """The same without the series, for a result to carry."""
        return ExamInfo(**{one.name: getattr(self, one.name) for one in fields(ExamInfo)})
