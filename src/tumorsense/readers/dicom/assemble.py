"""Decoding a stack into a Scan. No slice is dropped or made up without a note."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import ReadError
from tumorsense.core.evidence import Concern
from tumorsense.core.geometry import without_false_geometry
from tumorsense.core.scan import DicomSlice, Scan, Skipped
from tumorsense.readers.dicom.frames import attributes
from tumorsense.readers.dicom.headers import HeaderOf, number, text
from tumorsense.readers.dicom.pixels import Pixels
from tumorsense.readers.dicom.stacks import Stack
from tumorsense.readers.files import counted, skipped_for
from tumorsense.readers.limits import check_size
from tumorsense.readers.quality.padding import without_padding
from tumorsense.readers.quality.pictures import checked_picture
from tumorsense.readers.quiet import quiet


@quiet()
def assemble(stack: Stack, header_of: HeaderOf, name: str, label: str) -> Scan:
    """Decode a stack. A damaged slice gives way to a copy of it, or else counts as missing."""
    shape = (len(stack.places), *stack.first.shape)
    check_size(shape, label)
    pixels_of = lru_cache(1)(lambda file: Pixels(file, header_of(file)))
    volume = np.empty(shape, np.uint8)
    sources: dict[int, DicomSlice] = {}
    colours: list[float] = []
    files: list[Skipped] = []
    error = None
    for index, place in enumerate(stack.places):
        for frame in place:
            if index in sources:
                files.append(Skipped(frame.file.name, "It repeats a slice that was read already."))
                continue
            try:
                data = pixels_of(frame.file)
                plane, colour = data.frame(frame.number)
            except ReadError as cause:
                error = cause
                files.append(skipped_for(frame.file.name, cause))
                continue
            if not np.can_cast(plane.dtype, volume.dtype):
                wider = plane.dtype if np.can_cast(volume.dtype, plane.dtype) else np.float32
                volume = _widened(volume, index, wider)
            volume[index] = plane
            sources[index] = DicomSlice(data.header, frame.number)
            colours.append(colour)
    lost = sum(map(bool, stack.places)) - len(sources)
    if error and lost > len(sources):
        raise error
    damage = Concern("unread_series", f"{lost:,} of the slices of {label} could not be read.")
    first, last = min(sources), max(sources)
    notes = [*counted(dict.fromkeys(files)), *_fill_gaps(volume, list(sources))]
    volume = volume[first : last + 1]
    header, frame_number = sources[first]
    if text(header, "PhotometricInterpretation") == "MONOCHROME1":
        volume = volume.astype(np.float32, copy=False) if volume.dtype.kind == "i" else volume
        np.subtract(volume.max(), volume, out=volume)
    affine, spacing = stack.affine, stack.first.spacing
    if affine is not None:
        affine = affine.copy()
        affine[:3, 3] += first * affine[:3, 0]
        if len(stack.places) == 1:
            affine[:3, 0] *= abs(number(attributes(header, frame_number), "SliceThickness")) or 1
    elif len(volume) > 1:
        why = "The slices' positions are missing or uneven, so sizes and sides are not given."
        notes.append(Skipped("Measurements", why))
    scan = Scan(
        without_padding(volume if len(volume) > 1 else volume[0]),
        name,
        affine,
        colour=float(np.mean(colours)),
        spacing=(spacing[0], spacing[1]) if spacing else None,
        skipped=tuple(notes),
        dicom=tuple(sources.get(index) for index in range(first, last + 1)),
        concerns=(damage,) if lost else (),
    )
    # A slice that has no place in the patient is a picture that was put in a DICOM file.
    is_picture = scan.pixels.ndim == 2 and affine is None
    return checked_picture(scan) if is_picture else without_false_geometry(scan)


def _widened(volume: NDArray[Any], filled: int, dtype: Any) -> NDArray[Any]:
    wider = np.empty(volume.shape, dtype)
    wider[:filled] = volume[:filled]
    return wider


def _fill_gaps(volume: NDArray[Any], present: list[int]) -> list[Skipped]:
    """Blend each missing slice from its neighbours, which keeps the others in their true places."""
    notes = []
    for below, above in pairwise(present):
        for index in range(below + 1, above):
            share = np.float32((index - below) / (above - below))
            volume[index] = (1 - share) * volume[below] + share * volume[above]
        start, stop = below + 1 - present[0], above - 1 - present[0]
        if start == stop:
            why = "It is missing from the series, and was filled in from its neighbours."
            notes.append(Skipped(f"Slice {start}", why))
        elif start < stop:
            why = "They are missing from the series, and were filled in from their neighbours."
            notes.append(Skipped(f"Slices {start} to {stop}", why))
    return notes
