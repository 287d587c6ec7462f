"""The study that a result belongs to, however little its headers say."""

from collections.abc import Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any, NamedTuple

from highdicom.sr import TrackingIdentifier
from pydicom import Dataset, config
from pydicom.uid import MRImageStorage
from pydicom.valuerep import validate_value

from tumorsense.core.analysis import Analysis
from tumorsense.core.wording import DISCLAIMER
from tumorsense.readers.dicom.headers import PRODUCT, text, values
from tumorsense.writers.dicom.identity import VERSION, make_uid, result_key, sources_of

# Every object must have these, if only empty.
_REQUIRED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_OPTIONAL = (
    "SpecificCharacterSet",
    "IssuerOfPatientID",
    "IssuerOfPatientIDQualifiersSequence",
    "IssuerOfAccessionNumberSequence",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "DeidentificationMethodCodeSequence",
)
# highdicom fills these from the clock, which would give one UID many contents.
_CLOCK = (
    "InstanceCreationDate",
    "InstanceCreationTime",
    "DateOfSecondaryCapture",
    "TimeOfSecondaryCapture",
    "ContributingEquipmentSequence",
)
_SERIES_NUMBERS = {"segmentation": 9001, "overlay": 9002, "report": 9003}


class Reference(NamedTuple):
    """A source image, or one frame of it."""

    sop_class: str
    instance: str
    frame: int | None

    def item(self) -> Dataset:
        """Return it as an item of a sequence."""
        item = Dataset()
        item.ReferencedSOPClassUID = self.sop_class
        item.ReferencedSOPInstanceUID = self.instance
        if self.frame:
            item.ReferencedFrameNumber = self.frame
        return item


class Origin:
    """The identifiers that one result's objects share.

    highdicom turns down much that anonymisers leave. So it sees only a `stand_in`,
    and `adopt` then copies the real values.

    Attributes:
        header: That of the first source image.
        references: By slice number. A slice that was filled in has none.
        replaces: The series and instance UIDs of earlier reports.
        identify: Whether text may name the patient.
    """

    def __init__(
        self,
        analysis: Analysis,
        made: datetime | None,
        replaces: Sequence[tuple[str, str]],
        identify: bool,
    ) -> None:
        self.replaces, self.identify = [(str(s), str(uid)) for s, uid in replaces], identify
        self._key = result_key(analysis), self.replaces, identify
        self._model = analysis.model
        sources = {index: source for index, source in enumerate(sources_of(analysis)) if source}
        self.header = next(iter(sources.values())).header
        self._date, self._time = _moment(self.header, made)
        self.study = self.source_uid("StudyInstanceUID")
        self.series = self.source_uid("SeriesInstanceUID")
        self.references = {
            index: Reference(
                text(header, "SOPClassUID") or MRImageStorage,
                text(header, "SOPInstanceUID") or self.uid("source", 0 if frame else index),
                frame,
            )
            for index, (header, frame) in sources.items()
        }

    def uid(self, *parts: object) -> str:
        """Return a UID that belongs to this result."""
        return make_uid(self._key, *parts)

    def tracking(self, name: str) -> TrackingIdentifier:
        """Return what ties a group of measurements to the segment of that name."""
        return TrackingIdentifier(self.uid(name), name)

    def source_uid(self, keyword: str) -> str:
        """Return one of the source's UIDs, or a substitute where it has been removed."""
        return text(self.header, keyword) or self.uid(keyword)

    def instances(self) -> list[Reference]:
        """Return each source object once, without a frame."""
        return list(dict.fromkeys(each._replace(frame=None) for each in self.references.values()))

    def stand_in(self, sop_class: str, instance: str, series: str | None = None) -> Dataset:
        """Return a header that names no patient, by default in the source's series."""
        header = Dataset()
        for keyword in _REQUIRED:
            setattr(header, keyword, None)
        header.StudyInstanceUID = self.study
        header.SeriesInstanceUID = series or self.series
        header.SOPClassUID = sop_class
        header.SOPInstanceUID = instance
        return header

    def arguments(self, kind: str, number: int = 1) -> dict[str, Any]:
        """Return what highdicom needs for any object: its place in the study, and its maker."""
        count = len(self.references)
        # The count tells the results apart when late images lead to a second analysis.
        extent = f", {count} slices" if count > 1 else ""
        revised = ", revised" if self.replaces else ""
        return {
            "series_instance_uid": self.uid(kind),
            "series_number": _SERIES_NUMBERS[kind],
            "series_description": f"{PRODUCT} {kind}{revised} (research only{extent})",
            "sop_instance_uid": self.uid(kind, number),
            "instance_number": number,
            "manufacturer": PRODUCT,
            "manufacturer_model_name": PRODUCT,
            "software_versions": VERSION,
            "device_serial_number": plain(self._model)[-64:],
        }

    def adopt(self, result: Dataset) -> Dataset:
        """Give an object the source's patient and study, in the source's own character set."""
        free_text = ["StudyDescription"] if self.identify else []
        for keyword in (*_REQUIRED, *_OPTIONAL, *free_text):
            if _is_usable(self.header, keyword):
                result[keyword] = deepcopy(self.header[keyword])
        if not (
            result.get("DeidentificationMethod") or "DeidentificationMethodCodeSequence" in result
        ):
            result.pop("PatientIdentityRemoved", None)  # It is not allowed without a method.
        for keyword in _CLOCK:
            result.pop(keyword, None)
        result.ContentDate, result.ContentTime = self._date, self._time
        if "PixelData" in result:
            result.ImageComments = DISCLAIMER
        return result


def plain(words: str) -> str:
    """Return text that every character set can hold, with no backslash to split it in two."""
    return "".join(c if " " <= c <= "}" and c != "\\" else "?" for c in words)


def _moment(header: Dataset, made: datetime | None) -> tuple[str, str]:
    """Return the content date and time, which cannot be left empty."""
    if made:
        return f"{made:%Y%m%d}", f"{made:%H%M%S}"
    date = header.StudyDate if _is_usable(header, "StudyDate") else "19000101"
    return str(date), str(header.StudyTime if _is_usable(header, "StudyTime") else "000000")


def _is_usable(header: Dataset, keyword: str) -> bool:
    """Names and IDs are always kept, since archives match on them. "ANON" for a date is not."""
    if not values(header, keyword):
        return False
    element = header[keyword]
    if keyword == "PatientSex":
        return element.value in ("M", "F", "O")
    if element.VR in ("DA", "TM"):
        try:
            validate_value(element.VR, str(element.value), config.RAISE)
        except ValueError:
            return False
    return True
