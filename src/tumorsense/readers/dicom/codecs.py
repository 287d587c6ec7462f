"""Decoding one compressed frame, with the codecs that SimpleITK carries."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from tumorsense.readers.jpeg import decode_jpeg

SYNTAXES = frozenset(
    (
        *uid.JPEGTransferSyntaxes,
        *uid.JPEGLSTransferSyntaxes,
        *uid.JPEG2000TransferSyntaxes,
        *uid.RLETransferSyntaxes,
    )
)

_LAYOUT = (
    "Rows",
    "Columns",
    "SamplesPerPixel",
    "BitsAllocated",
    "BitsStored",
    "HighBit",
    "PixelRepresentation",
)
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_END = b"\xff\xd9"


def decompress(frame: bytes, header: Dataset) -> NDArray[Any]:
    """Return a frame's stored values, as RGB if it has three samples. ValueError if damaged.

    The native decoder can crash on a malformed header, so it is given a fresh one. That also
    keeps the patient's details out of the temporary file.
    """
    import SimpleITK as sitk

    syntax = header.file_meta.TransferSyntaxUID
    shape = header.Rows, header.Columns, header.SamplesPerPixel
    if syntax != uid.RLELossless and (_stated_shape(frame) != shape or _END not in frame[-16:]):
        raise ValueError("The compressed frame is cut off, or is not the one its header describes.")
    if syntax == uid.JPEGBaseline8Bit:
        decode_jpeg(frame, grey=True)  # Only this decoder notices a damaged block.
    plain = Dataset()
    plain.file_meta = FileMetaDataset()
    plain.file_meta.TransferSyntaxUID = syntax
    plain.SOPClassUID, plain.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "1.2"
    for keyword in _LAYOUT:
        setattr(plain, keyword, int(header[keyword].value))
    plain.PhotometricInterpretation = "MONOCHROME2"
    if header.SamplesPerPixel > 1:
        plain.PhotometricInterpretation = header.PhotometricInterpretation
        plain.PlanarConfiguration = 0
    plain.add_new("PixelData", "OB", encapsulate([frame]))
    with TemporaryDirectory(prefix="tumorsense-") as private:
        path = Path(private, "frame.dcm")
        plain.save_as(path, enforce_file_format=True)
        image = sitk.ReadImage(path, imageIO="GDCMImageIO")
    pixels: NDArray[Any] = sitk.GetArrayFromImage(image)[0]
    return pixels


def _stated_shape(frame: bytes) -> tuple[int, int, int]:
    """Return the (rows, columns, samples) that a JPEG, JPEG-LS or JPEG 2000 stream would fill."""
    if not frame.startswith(b"\xff\xd8"):
        size = frame.index(b"\xff\x4f\xff\x51") + 8
        right, bottom, left, top, samples = struct.unpack_from(">4I16xH", frame, size)
        return bottom - top, right - left, samples
    at = 2
    while (marker := frame[at + 1]) not in _FRAME_MARKERS:
        at += 1 if marker == 0xFF else 2 + int.from_bytes(frame[at + 2 : at + 4])
    rows, columns, samples = struct.unpack_from(">HHB", frame, at + 5)
    return rows, columns, samples
