"""What a stack's header says of whether, and how well, it suits analysis."""

import re
from collections.abc import Callable
from typing import NoReturn

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import DicomSlice, Scan
from tumorsense.readers.dicom.frames import attributes
from tumorsense.readers.dicom.headers import is_own_output, number, text, values
from tumorsense.readers.dicom.stacks import Stack
from tumorsense.readers.series import sequences
from tumorsense.readers.series.candidates import Candidate
from tumorsense.readers.series.sequences import Weighting

_OWN = "It is an earlier result."
_MODALITIES = {
    "CT": "CT",
    "PT": "PET",
    "NM": "nuclear medicine",
    "US": "ultrasound",
    "CR": "an X-ray",
    "DX": "an X-ray",
    "MG": "a mammogram",
    "XA": "X-ray angiography",
    "SEG": "a segmentation",
    "SR": "a report",
}
_IMAGE_TYPES = {
    sequences.LOCALIZER: {"LOCALIZER"},
    sequences.DIFFUSION: {"DIFFUSION", "ADC", "EADC", "TRACEW", "FA", "DIFFUSION_ISO"},
    sequences.PERFUSION: {"PERFUSION", "ASL", "RCBF", "RCBV", "MTT", "TTP"},
    sequences.FUNCTIONAL: {"FMRI", "BOLD"},
    "It is a mosaic, as fMRI, diffusion and perfusion series are stored.": {"MOSAIC"},
    "It is a phase image.": {"P", "PHASE", "IMAGINARY"},
}
_PROJECTIONS = {"MIP", "MIN_IP", "MAX_IP", "MNIP", "MIP_SAG", "MIP_COR", "MIP_TRA"}
_ACQUISITION_CONTRASTS: dict[str, Weighting] = {
    "T1": "t1",
    "T2": "t2",
    "FLUID_ATTENUATED": "flair",
}
_NO_AGENT = re.compile(r"no|none|n/?a|without|native?|-*|0*", re.IGNORECASE)
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_FEW_SLICES = 8
_WHOLE_BRAIN_MM = 110


def describe(
    stack: Stack, header: Dataset, part: int | None, load: Callable[[], Scan]
) -> Candidate:
    """Describe a stack from its first file. `part` numbers it in a series that has several."""
    own = attributes(header, stack.first.number)
    name = description(header)
    words = {*stack.first.image_type.split(), text(header, "AcquisitionContrast")}
    weighting = (
        sequences.weighting(name)
        or _weighting_by_timing(own)
        or _ACQUISITION_CONTRASTS.get(text(header, "AcquisitionContrast"))
    )
    contrast = sequences.contrast(name)
    unusable = _unusable(stack, own, words)
    doubt = sequences.unsuited(name) or _doubt(header, words, name)
    return Candidate(
        label=_label(header, None if unusable or doubt else part),
        description=name,
        load=load,
        keys=_keys(header, part),
        weighting=weighting,
        contrast=(_has_agent(header) or None) if contrast is None else contrast,
        unusable=unusable,
        doubt=doubt,
        minor=len(stack.places) < _FEW_SLICES
        or text(header, "SOPClassUID").startswith(_SECONDARY_CAPTURE)
        or sequences.is_elsewhere(name)
        or sequences.is_elsewhere(f"{name} {text(header, 'BodyPartExamined')}"),
        aside=text(header, "Modality").upper() != "MR",
        source=DicomSlice(header, stack.first.number),
        protocol=(stack.first.shape, len(stack.places), *_timing(own), text(header, "ScanOptions")),
        merit=(*_coverage(stack, words), _time(header), number(header, "SeriesNumber"), part or 0),
    )


def describe_other(header: Dataset) -> Candidate:
    """Describe an object that holds no MR image."""
    why = not_mri(header) or "It holds data other than images."
    return Candidate(
        _label(header, None),
        description(header),
        _no_image,
        _keys(header, None),
        unusable=why,
        aside="Rows" not in header or why == _OWN or text(header, "Modality") in ("SEG", "RTDOSE"),
        source=DicomSlice(header, None),
    )


def description(header: Dataset) -> str:
    """Return the series' own name."""
    return text(header, "SeriesDescription") or text(header, "ProtocolName")


def _label(header: Dataset, part: int | None) -> str:
    """Return what messages call a series: `Series 5 (T1 post)`."""
    series = text(header, "SeriesNumber") + (f".{part}" if part else "")
    name = description(header)
    return f"Series {series or 'with no number'}" + (f" ({name})" if name else "")


def _keys(header: Dataset, part: int | None) -> tuple[str, ...]:
    series, uid = text(header, "SeriesNumber"), text(header, "SeriesInstanceUID")
    return series, f"{series}.{part or 1}", uid, f"{uid}:{part or 1}"


def not_mri(header: Dataset) -> str | None:
    """Return a reason if the header names a modality other than MR, or our own results."""
    if is_own_output(header):
        return _OWN
    modality = text(header, "Modality").upper()
    if modality == "MR":
        return None
    if modality in ("", "OT", "SC"):  # As a converted picture of an MRI has.
        kind, named, _ = UID(text(header, "SOPClassUID")).name.partition(" Image Storage")
        foreign = named and not re.search("MR|Secondary Capture", kind)
        return f"It is {kind}, not MRI." if foreign else None
    return f"It is {_MODALITIES.get(modality, f'of modality {modality[:16]}')}, not MRI."


def _no_image() -> NoReturn:
    raise ReadError("It holds no MR image.")


def _unusable(stack: Stack, own: Dataset, words: set[str]) -> str | None:
    for why, types in _IMAGE_TYPES.items():
        if words & types:
            return why
    if number(own, "DiffusionBValue") > 0:
        return sequences.DIFFUSION
    if stack.time_points > 1:
        return (
            f"It is a 4D series of {stack.time_points:,} volumes, "
            "such as diffusion, perfusion or fMRI."
        )
    return None


def _doubt(header: Dataset, words: set[str], name: str) -> str | None:
    # Philips calls reformatted slices projections too, so the word alone proves little.
    named = sequences.weighting(name)
    if words & _PROJECTIONS or ("PROJECTION" in words and named != "t1"):
        return sequences.PROJECTION
    if words & {"SUB", "SUBTRACTION"}:
        return sequences.SUBTRACTION
    echo_planar = text(header, "EchoPlanarPulseSequence") == "YES"
    if named not in ("t1", "flair") and (echo_planar or "EP" in values(header, "ScanningSequence")):
        return "It is echo-planar, as diffusion, perfusion and fMRI series are."
    return None


def _timing(own: Dataset) -> tuple[float, float, float]:
    """Return the repetition, echo and inversion times in whole milliseconds; 0 if not given."""
    echo = number(own, "EchoTime") or number(own, "EffectiveEchoTime")
    inversion = number(own, "InversionTime") or number(own, "InversionTimes")
    return round(number(own, "RepetitionTime")), round(echo), round(inversion)


def _weighting_by_timing(own: Dataset) -> Weighting | None:
    repetition, echo, inversion = _timing(own)
    if not repetition or not echo:
        return None
    if echo >= 60:
        return "flair" if inversion >= 1500 else "t2"
    if "GR" in values(own, "ScanningSequence"):
        return "t1" if echo < 12 else "other"
    return "t1" if echo < 35 and (repetition < 1000 or 400 <= inversion < 1500) else "other"


def _has_agent(header: Dataset) -> bool:
    named = not _NO_AGENT.fullmatch(text(header, "ContrastBolusAgent"))
    return named or bool(values(header, "ContrastBolusAgentSequence"))


def _coverage(stack: Stack, words: set[str]) -> tuple[float, ...]:
    """Rank by the reach of the stack, by being as acquired, and by closeness of the slices."""
    original = not words & {"DERIVED", "MPR", "REFORMATTED"}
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
