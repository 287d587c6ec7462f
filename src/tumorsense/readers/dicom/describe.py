"""What a stack's header says of whether, and how well, it suits analysis."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Series
from tumorsense.core.scan import DicomSlice
from tumorsense.readers.dicom.assemble import assemble
from tumorsense.readers.dicom.frames import attributes
from tumorsense.readers.dicom.headers import HeaderOf, is_own_output, number, text, values
from tumorsense.readers.dicom.stacks import Stack
from tumorsense.readers.series import sequences
from tumorsense.readers.series.acquisition import FEW_SLICES, Acquisition, other_modality
from tumorsense.readers.series.select import KINDS

_OWN = "It is an earlier result."
_SCOUT = "It is a localizer: a few slices in each of several planes."
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_THREE_PLANE_SCOUT = 16  # It has fewer slices than this in each plane.
_SPLIT_SCOUT = {2: 4, 3: FEW_SLICES}  # The same by its number of planes, if each is a series.
_SETTINGS = "RepetitionTime", "EchoTime", "ScanningSequence", "ContrastBolusAgent"
_WHOLE_BRAIN_MM = 110


def describe(stacks: list[Stack], header_of: HeaderOf, name: str) -> list[Series]:
    """Describe the stacks of one DICOM series, each from its first file."""
    series = [
        _describe(stack, header_of, name, part if stacks[1:] else None)
        for part, stack in enumerate(stacks, 1)
    ]
    if any(one.unusable == sequences.DIFFUSION for one in series):  # Its b=0 images belong to it.
        return [replace(one, unusable=sequences.DIFFUSION) for one in series]
    planes = len({one.plane for one in series} - {None})
    few = {2: FEW_SLICES, 3: _THREE_PLANE_SCOUT}.get(planes, 0)
    return [
        replace(one, on_request=one.on_request or _SCOUT) if len(stack.places) < few else one
        for one, stack in zip(series, stacks, strict=True)
    ]


def without_scouts(series: list[Series]) -> list[Series]:
    """Rule out a scout that is stored as one series for each plane.

    Its stacks are few, alike and in different planes. Where a plane has a second such stack, one
    of the two may be the start of a full series, so the longer stays.
    """
    alike: dict[Hashable, dict[str, Series]] = defaultdict(dict)
    for one in sorted(series, key=lambda one: one.slices or 0):
        if one.plane and one.source and (one.slices or 0) < FEW_SLICES and not one.on_request:
            settings = (text(one.source.header, keyword) for keyword in _SETTINGS)
            alike[one.sequence, *settings].setdefault(one.plane, one)
    scouts = {
        one
        for planes in alike.values()
        if all((one.slices or 0) < _SPLIT_SCOUT.get(len(planes), 0) for one in planes.values())
        for one in planes.values()
    }
    return [replace(one, on_request=_SCOUT) if one in scouts else one for one in series]


def describe_other(header: Dataset) -> Series:
    """Describe an object that holds no MR image."""
    why = not_mri(header) or "It holds data other than images."
    drawn = why == _OWN or text(header, "Modality") in ("SEG", "RTDOSE", "DOC")
    return Series(
        _label(header),
        _no_image,
        description(header),
        keys=_keys(header, None),
        number=_number(header),
        unusable=why,
        companion="Rows" not in header or drawn,
        source=DicomSlice(header, None),
    )


def is_screenshot(series: Series) -> bool:
    """Whether it is a few captured pictures that have no place in the patient."""
    if series.source is None or series.plane or (series.slices or 0) >= FEW_SLICES:
        return False
    return _is_capture(series.source.header)


def description(header: Dataset) -> str:
    """Return the series' own name."""
    return text(header, "SeriesDescription") or text(header, "ProtocolName")


def not_mri(header: Dataset) -> str | None:
    """Return a reason if the header names a modality other than MR, or our own results."""
    if is_own_output(header):
        return _OWN
    modality = text(header, "Modality").upper()
    if (why := other_modality(modality)) or modality == "MR":
        return why
    stored_as = UID(text(header, "SOPClassUID"))
    kind, named, _ = stored_as.name.partition(" Image Storage")
    foreign = named and stored_as.keyword and not re.search("MR|Secondary Capture", kind)
    return f"It is {kind}, not MRI." if foreign else None


def _describe(stack: Stack, header_of: HeaderOf, name: str, part: int | None) -> Series:
    header = header_of(stack.first.file).dataset
    taken = _acquisition(stack, header)
    few = len(stack.places) < FEW_SLICES
    repeated = stack.time_points > 1 and f"It is {sequences.time_series(stack.time_points)}"
    # Philips calls reformatted slices projections too, so the word alone proves little.
    projected = few and "PROJECTION" in taken.image_type and sequences.PROJECTION
    series = Series(
        "",
        _no_image,
        taken.description,
        keys=_keys(header, part),
        number=_number(header),
        weighting=taken.weighting,
        contrast=taken.contrast,
        plane=stack.plane,
        slices=len(stack.places),
        unusable=taken.unusable or repeated or None,
        on_request=taken.on_request or projected or None,
        named_as=sequences.unsuited(taken.description),
        minor=few or _is_capture(header) or taken.elsewhere,
        source=DicomSlice(header, stack.first.number),
        protocol=(stack.first.shape, len(stack.places), *taken.timing, text(header, "ScanOptions")),
        merit=(*_coverage(stack, taken), _time(header), number(header, "SeriesNumber"), part or 0),
    )
    known = series.sequence not in (None, "other") and not series.unusable
    label = _label(header, part, KINDS[series.sequence] if known else None, series.plane)
    return replace(series, label=label, read=partial(assemble, stack, header_of, name, label))


def _acquisition(stack: Stack, header: Dataset) -> Acquisition:
    own = attributes(header, stack.first.number)

    def words(keyword: str) -> str:
        return text(own, keyword) or text(header, keyword)

    def amount(*keywords: str) -> float:
        return next(filter(None, (number(at, key) for at in (own, header) for key in keywords)), 0)

    techniques = set(words("ScanningSequence").upper().split())
    if words("EchoPulseSequence") == "GRADIENT":
        techniques.add("GR")
    if words("EchoPlanarPulseSequence") == "YES":
        techniques.add("EP")
    agents = values(header, "ContrastBolusAgentSequence")
    return Acquisition(
        description(header),
        frozenset(stack.first.image_type.split()),
        words("AcquisitionContrast"),
        frozenset(techniques),
        (
            round(amount("RepetitionTime")),
            round(amount("EchoTime", "EffectiveEchoTime")),
            round(amount("InversionTime", "InversionTimes")),
        ),
        amount("DiffusionBValue"),
        agent=words("ContrastBolusAgent") or (text(agents[0], "CodeMeaning") if agents else ""),
        dosed=bool(agents) or amount("ContrastBolusVolume", "ContrastBolusTotalDose") > 0,
        administered={"YES": True, "NO": False}.get(words("ContrastBolusAgentAdministered")),
        body_part=text(header, "BodyPartExamined"),
    )


def _label(header: Dataset, part: int | None = None, *details: str | None) -> str:
    """Return `Series 5 (FLAIR, axial)`. Nothing in it is free text."""
    series = "with no number" if (counted := _number(header)) is None else counted
    known = ", ".join(filter(None, details))
    return f"Series {series}" + (f".{part}" if part else "") + (f" ({known})" if known else "")


def _number(header: Dataset) -> int | None:
    return int(number(header, "SeriesNumber")) if text(header, "SeriesNumber") else None


def _keys(header: Dataset, part: int | None) -> tuple[str, ...]:
    uid = text(header, "SeriesInstanceUID")
    series = "" if (counted := _number(header)) is None else str(counted)
    return series, f"{series}.{part or 1}", uid, f"{uid}:{part or 1}"


def _is_capture(header: Dataset) -> bool:
    saved = "SCREEN SAVE" in text(header, "ImageType")
    return saved or text(header, "SOPClassUID").startswith(_SECONDARY_CAPTURE)


def _no_image() -> NoReturn:
    raise ReadError("It holds no MR image.")


def _coverage(stack: Stack, taken: Acquisition) -> tuple[float, ...]:
    """Rank by the reach of the stack, by being as acquired, and by closeness of the slices."""
    original = not taken.image_type & {"DERIVED", "MPR", "REFORMATTED"}
    if stack.affine is None:
        return 0, original, len(stack.places)
    step = float(np.linalg.norm(stack.affine[:3, 0]))
    reach = min(step * sum(map(bool, stack.places)), _WHOLE_BRAIN_MM)
    return round(reach, -1), original, -round(step, 1)


def _time(header: Dataset) -> float:
    """Return a number that grows with the series' date and time."""
    date = text(header, "SeriesDate") or text(header, "AcquisitionDate")
    time = text(header, "SeriesTime") or text(header, "AcquisitionTime")
    digits = re.sub(r"[^0-9]", "", date)[:8] + re.sub(r"[^0-9]", "", time)[:6].ljust(6, "0")
    return float(digits)
