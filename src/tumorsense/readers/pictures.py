"""JPEG, PNG, TIFF, BMP, WebP and GIF, and Pillow images that are already in memory."""

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.arrays import SAMPLE_SIDE, colour_share, finite, to_grey
from tumorsense.readers.files import HEAD_BYTES, File, damaged, sniff, unrecognised
from tumorsense.readers.jpeg import decode_jpeg
from tumorsense.readers.limits import check_size, too_many_pixels
from tumorsense.readers.quality.pictures import checked_picture
from tumorsense.readers.quality.silhouette import SIDE
from tumorsense.readers.quiet import quiet

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")

_Page = tuple[NDArray[Any], float]
_Values = Callable[[Image.Image], _Page]

# By EXIF orientation: the axes to flip, after transposing for 5 to 8.
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}
_WHITE_IS_ZERO = 0


def read_picture(
    source: Path | bytes | BinaryIO,
    name: str,
    values: _Values | None = None,
    as_stored: bool = False,
) -> Scan:
    """Decode a picture, whatever its extension says. Several pages become a stack of slices.

    Args:
        source: The file.
        name: What to call it.
        values: Gives a page's pixels and `Scan.colour`, if they are not to be its greys.
        as_stored: Whether to leave out `checked_picture`.
    """
    if isinstance(source, Path):
        with File(source, name).open() as opened:
            return read_picture(opened, name, values, as_stored)
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    with _explained(name):
        try:
            image = Image.open(stream, formats=FORMATS)
        except UnidentifiedImageError:
            stream.seek(0)
            if sniff(head := stream.read(HEAD_BYTES)) != "picture":
                raise unrecognised(name, head) from None
            from tumorsense.readers.deep import float_tiff

            scan = _stack([to_grey(page) for page in float_tiff(stream, name)], name)
            return scan if as_stored else checked_picture(scan)
        check_size(image.size, name)
        if image.format in ("JPEG", "MPO"):  # The further frames of a camera's JPEG are previews.
            shown = _jpeg(image, stream)
            pages = [_upright(image, (values or _grey)(shown))]
        else:
            shown, pages = image, _pages(image, name, stream, values or _grey)
        scan = _stack(pages, name)
        return scan if as_stored else _checked(scan, shown)


def scan_from_image(image: Image.Image, name: str) -> Scan:
    """Turn a Pillow image upright and grey, at full depth. Only its current page is read."""
    if not image.width or not image.height:
        raise ReadError(f"{name} is empty.")
    with _explained(name):
        check_size(image.size, name)
        return _checked(_stack([_upright(image, _grey(image))], name), image)


def _jpeg(image: ImageFile, stream: BinaryIO) -> Image.Image:
    stream.seek(0)
    pixels = decode_jpeg(stream.read(), grey=image.mode == "L")
    if pixels is None or image.mode == "CMYK":
        return image
    decoded = Image.fromarray(pixels)
    decoded.info = image.info
    return decoded


def _checked(scan: Scan, image: Image.Image) -> Scan:
    rgb = None
    if image.mode in ("RGB", "RGBA", "P", "CMYK"):
        rgb = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.NEAREST).convert("RGB"))
    camera = False
    with suppress(SyntaxError, struct.error):
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif) if "exif" in image.info else {}
        camera = ExifTags.Base.FocalLength in tags
    return checked_picture(scan, rgb, camera)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        with quiet():
            yield
    except Image.DecompressionBombError:
        raise too_many_pixels(name) from None
    except OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, struct.error:
        raise damaged(name) from None


def _pages(image: ImageFile, name: str, stream: BinaryIO, values: _Values) -> list[_Page]:
    count = getattr(image, "n_frames", 1)
    if count > 1:
        check_size((count, *image.size), name)
    pages: list[_Page] = []
    voxels = 0
    for number in range(count):
        image.seek(number)
        check_size(image.size, name)
        check_size([voxels := voxels + image.width * image.height], name)
        if image.mode in ("RGB", "RGBA") and any(";16" in str(tile[3]) for tile in image.tile):
            page = _deep_colour(image, stream, number)
        else:
            page = values(image)
        pages.append(_upright(image, page))
    return pages


def _deep_colour(image: Image.Image, stream: BinaryIO, number: int) -> _Page:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data 16 greys."""
    from tumorsense.readers.deep import decode_pages

    image.load()  # Pillow reports damage by raising, where OpenCV would print.
    if image.format == "BMP":  # Its 16 bits are those of a whole pixel.
        return _grey(image)
    return to_grey(decode_pages(stream, number, number + 1)[0])


def _grey(image: Image.Image) -> _Page:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        values = finite(np.asarray(image))
        # Pillow inverts such a TIFF only up to 8 bits.
        tags = getattr(image, "tag_v2", {})
        inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
        return values.max() - values if inverted else values, 0.0
    if image.has_transparency_data:
        return to_grey(np.asarray(image.convert("RGBA")))
    if image.mode == "L":
        return np.asarray(image), 0.0
    if image.mode != "RGB":
        image = image.convert("RGB")
    sample = image.resize((SAMPLE_SIDE, SAMPLE_SIDE), Image.Resampling.NEAREST)
    return np.asarray(image.convert("L")), colour_share(np.asarray(sample))


def _upright(image: Image.Image, page: _Page) -> _Page:
    """Apply the EXIF orientation. A TIFF's is gone by now, since decoding it applies it."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except SyntaxError, struct.error:  # Viewers show a picture whose EXIF is broken as stored.
        return page
    if orientation not in _FLIPS:
        return page
    pixels, colour = page
    turned = np.flip(pixels.T if orientation >= 5 else pixels, _FLIPS[orientation])
    return np.ascontiguousarray(turned), colour


def _stack(pages: list[_Page], name: str) -> Scan:
    first, colour = max(pages, key=lambda page: page[0].size)
    scan = Scan(first, name, colour=colour)
    if len(pages) == 1:
        return scan
    slices = [pixels for pixels, _ in pages if pixels.shape == first.shape]
    skipped = tuple(
        Skipped(f"Page {number}", "Its size differs from that of the largest page.")
        for number, (pixels, _) in enumerate(pages, 1)
        if pixels.shape != first.shape
    )
    if all(np.array_equal(pixels, first) for pixels in slices):
        return replace(scan, skipped=skipped)
    colour = float(np.mean([share for _, share in pages]))
    return Scan(np.stack(slices), name, colour=colour, skipped=skipped)
