"""Reading a DICOM file's header, however it is stored, and its values, however malformed."""

import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from math import isfinite, prod
from typing import Any, BinaryIO, NamedTuple

from pydicom import Dataset, Sequence, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    MediaStorageDirectoryStorage,
)

from tumorsense.core.errors import ReadError
from tumorsense.readers.dicom.key import StudyKey
from tumorsense.readers.files import File, damaged
from tumorsense.readers.inflate import Inflater
from tumorsense.readers.limits import MAX_DICOM_BYTES
from tumorsense.readers.quiet import quiet

PRODUCT = "TumorSense"
"""The manufacturer that our own objects state."""

_HEADERS_KEPT = 600
_STUDY_UID = int(Tag("StudyInstanceUID"))
_FRAME_COUNT = int(Tag("NumberOfFrames"))
_PAST_CLASSIC, _PIXEL_GROUP = 0x0029_0000, 0x7FE0_0000
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PIXEL_BITS = ("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "BitsAllocated")
_ASCII_VRS = ("CS", "DA", "DS", "DT", "IS", "TM", "UI")
_SYNTAXES = {  # By (implicit VR, little endian).
    (True, True): ImplicitVRLittleEndian,
    (False, True): ExplicitVRLittleEndian,
    (False, False): ExplicitVRBigEndian,
}


class Header(NamedTuple):
    """The start of a file, and where the rest begins."""

    dataset: Dataset
    end: int


HeaderOf = Callable[[File], Header]


class Headers:
    """A `HeaderOf` that parses a usual study once, and keeps a huge one within memory."""

    def __init__(self) -> None:
        self._read = lru_cache(_HEADERS_KEPT)(read_header)

    def __call__(self, file: File) -> Header:
        return self._read(file)

    def __reduce__(self) -> tuple[type[Headers], tuple[()]]:
        return Headers, ()


def study_key(file: File) -> StudyKey | None:
    """Return whose study a file belongs to, or None for a DICOMDIR index."""
    complete = False

    def past_study(tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal complete
        complete = int(tag) > _STUDY_UID
        return complete or int(tag) >> 16 == 4  # Group 4 is a DICOMDIR's long list of records.

    with _parsing(file) as stream:
        _check_unpacked_size(stream, file)
        dataset = read_partial(stream, past_study, force=True)
        if text(dataset.file_meta, "MediaStorageSOPClassUID") == MediaStorageDirectoryStorage:
            return None
        if not complete:
            raise damaged(file.name)
        return StudyKey(
            text(dataset, "StudyInstanceUID"),
            text(dataset, "PatientID"),
            # Programs differ in case, in empty components and in the scripts that they keep.
            " ".join(re.findall(r"\w+", text(dataset, "PatientName").split("=")[0].casefold())),
            *(re.sub(r"\D", "", text(dataset, tag)) for tag in ("PatientBirthDate", "StudyDate")),
        )


def read_header(file: File) -> Header:
    """Read as much as describes the images, of a file that `study_key` has accepted.

    In a classic file that ends with group 0028. The private groups after it are often half of
    the work, and most series of a study are never decoded.
    """
    stop = _PAST_CLASSIC

    def past_description(tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal stop
        if (code := int(tag)) == _FRAME_COUNT:
            stop = _PIXEL_GROUP
        return code >= stop

    with _parsing(file) as stream:
        dataset = read_partial(stream, past_description, force=True)
        dataset.buffer = None  # It would keep the stream, and could not be pickled.
        if not text(dataset.file_meta, "TransferSyntaxUID"):
            implicit, little = dataset.original_encoding
            dataset.file_meta.TransferSyntaxUID = _SYNTAXES[bool(implicit), bool(little)]
        return Header(dataset, stream.tell())


def read_pixel_data(file: File, header: Header) -> tuple[str, bytes]:
    """Return the keyword and the bytes of a file's pixel data. ReadError if it has none."""
    with _parsing(file) as stream:
        if header.dataset.file_meta.TransferSyntaxUID == DeflatedExplicitVRLittleEndian:
            rest: Dataset = dcmread(stream, force=True)
        elif data := _pixels_at_end(stream, file, header):
            return "PixelData", data
        else:
            stream.seek(header.end)
            implicit, little = header.dataset.original_encoding
            rest = read_dataset(stream, bool(implicit), bool(little))
        for keyword in _PIXEL_KEYWORDS:
            if keyword in rest:
                return keyword, rest.get_item(keyword).value or b""
    raise damaged(file.name)


def is_own_output(header: Dataset) -> bool:
    """Whether this program wrote the object."""
    return PRODUCT in (text(header, "Manufacturer"), text(header, "ManufacturerModelName"))


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """Return an attribute's values or items. There are none if it is absent, empty or malformed."""
    tag, vr = _entry(keyword)
    if (element := dataset.get_item(tag, keep_deferred=True)) is None:
        return []
    if isinstance(element, RawDataElement) and vr in _ASCII_VRS and element.VR in (vr, None):
        # Several times quicker than pydicom's own conversion, which validates every value.
        content = (element.value or b"").decode("latin-1").strip(" \0")
        return [part.strip() for part in content.split("\\")] if content else []
    try:
        value = dataset[tag].value
    except Exception:  # pydicom parses on access, and raises many kinds of error.
        return []
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list | Sequence) else [value]


def text(dataset: Dataset, keyword: str) -> str:
    """Return an attribute as one line of text."""
    return " ".join(" ".join(map(str, values(dataset, keyword))).split())


def numbers(dataset: Dataset, keyword: str, count: int) -> tuple[float, ...] | None:
    """Return an attribute that must hold `count` finite numbers."""
    try:
        found = tuple(map(float, values(dataset, keyword)))
    except TypeError, ValueError:
        return None
    return found if len(found) == count and all(map(isfinite, found)) else None


def number(dataset: Dataset, keyword: str, default: float = 0.0) -> float:
    """Return an attribute that must hold one finite number."""
    return (numbers(dataset, keyword, 1) or (default,))[0]


@contextmanager
def malformed_as_damaged(name: str) -> Iterator[None]:
    """Turn the many kinds of error that pydicom and the codecs raise into ReadError."""
    try:
        yield
    except ReadError, MemoryError:
        raise
    except Exception:
        raise damaged(name) from None


@cache
def _entry(keyword: str) -> tuple[BaseTag, str]:
    return Tag(keyword), dictionary_VR(keyword)


@contextmanager
def _parsing(file: File) -> Iterator[BinaryIO]:
    with file.open() as stream, quiet(), malformed_as_damaged(file.name):
        yield stream


def _size(stream: BinaryIO, file: File) -> int:
    if file.member:
        return file.member.file_size
    return os.fstat(stream.fileno()).st_size if file.content is None else len(file.content)


def _pixels_at_end(stream: BinaryIO, file: File, header: Header) -> bytes | None:
    """Take uncompressed pixels from the end of the file, past hundreds of private elements."""
    length = int(prod(number(header.dataset, keyword, 1) for keyword in _PIXEL_BITS)) // 8
    vr = b"" if header.dataset.original_encoding[0] else b"OW\0\0"
    start = _size(stream, file) - length - len(vr) - 8
    if length < 0 or start < header.end:
        return None
    stream.seek(start)
    opening = struct.pack("<HH", 0x7FE0, 0x0010) + vr + struct.pack("<I", length)
    return stream.read(length) if stream.read(len(opening)) == opening else None


def _check_unpacked_size(stream: BinaryIO, file: File) -> None:
    """pydicom unpacks a deflated file whole, and reads an element of any length."""
    size = _size(stream, file)
    read_preamble(stream, force=True)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    deflated = meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian
    if deflated and size <= MAX_DICOM_BYTES:
        inflater, size = Inflater(stream, -zlib.MAX_WBITS), 0
        while size <= MAX_DICOM_BYTES and (part := inflater.read(1 << 20)):
            size += len(part)
    if size > MAX_DICOM_BYTES:
        raise ReadError(f"{file.name} is larger than {MAX_DICOM_BYTES // 1024**3} GiB.")
    stream.seek(0)
