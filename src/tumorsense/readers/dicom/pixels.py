"""The pixel data of one DICOM file, a frame at a time."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom.encaps import generate_frames
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options
from pydicom.uid import UncompressedTransferSyntaxes

from tumorsense.core.errors import ReadError
from tumorsense.readers.arrays import finite, to_grey
from tumorsense.readers.dicom.codecs import SYNTAXES, decompress
from tumorsense.readers.dicom.frames import attributes
from tumorsense.readers.dicom.headers import (
    Header,
    malformed_as_damaged,
    number,
    read_pixel_data,
    text,
)
from tumorsense.readers.files import File


class Pixels:
    """A file's pixel data, read but not yet decoded. Raises ReadError if it has none."""

    def __init__(self, file: File, header: Header) -> None:
        self._name, self.header = file.name, header.dataset
        self._syntax = self.header.file_meta.TransferSyntaxUID
        if self._syntax not in (*SYNTAXES, *UncompressedTransferSyntaxes):
            kind = self._syntax.name if self._syntax.keyword else "a private one"
            raise ReadError(
                f"{file.name} uses an unsupported compression ({kind}). Export it uncompressed."
            )
        self._keyword, self._data = read_pixel_data(file, header)

    def frame(self, frame: int | None) -> tuple[NDArray[Any], float]:
        """Return a frame's rescaled grey values, and its `Scan.colour`. Frames count from 1."""
        with malformed_as_damaged(self._name):
            stored = self._stored((frame or 1) - 1)
            if text(self.header, "PhotometricInterpretation") == "PALETTE COLOR":
                stored = apply_color_lut(stored, self.header)
        if stored.ndim == 3:
            return to_grey(stored)
        grey = finite(stored)
        # Padding far below the signal would take up most of the grey range.
        padding = number(self.header, "PixelPaddingValue")
        if padding < 0 and grey.min() == padding < grey.max():
            grey = np.maximum(grey, grey[grey > padding].min())
        own = attributes(self.header, frame)
        own = own if "RescaleSlope" in own else self.header
        slope, intercept = number(own, "RescaleSlope") or 1.0, number(own, "RescaleIntercept")
        if (slope, intercept) != (1, 0):
            grey = finite(grey * np.float32(slope) + np.float32(intercept))
        kind = text(own, "ComplexImageComponent") or text(self.header, "ImageType")
        if {"R", "REAL"} & set(kind.split()) and grey.min() < 0:
            grey = _magnitude(grey, intercept)
        return grey, 0.0

    def _stored(self, index: int) -> NDArray[Any]:
        if self._syntax in SYNTAXES:
            return decompress(self._compressed[index], self.header)
        options = as_pixel_options(self.header, pixel_keyword=self._keyword)
        return get_decoder(self._syntax).as_array(self._data, index=index, **options)[0]

    @cached_property
    def _compressed(self) -> list[bytes]:
        count = max(1, int(number(self.header, "NumberOfFrames", 1)))
        return list(generate_frames(self._data, number_of_frames=count))


def _magnitude(real: NDArray[Any], intercept: float) -> NDArray[np.float32]:
    """Give a signed image, as inversion recovery makes, the black air of any other MRI.

    Philips fills what lies outside the field of view with the lowest value that it can store.
    """
    magnitude: NDArray[np.float32] = np.abs(real, dtype=np.float32)
    if intercept < 0:
        outside = (real < 0.95 * intercept).astype(np.uint8)
        magnitude[cv2.dilate(outside, np.ones((7, 7), np.uint8)) > 0] = 0  # Its edge rings.
    return magnitude
