import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from tumorsense.core.errors import ReadError
from tumorsense.preprocess.slices import prepare
from tumorsense.readers.read import read_scan

SIZE = 64


@pytest.fixture(scope="module")
def clean():
    """A smooth head that no turn or flip leaves the same."""
    y, x = np.mgrid[-1:1:120j, -1:1:100j]
    head = (x**2 + y**2 < 0.7) * (120 + 60 * x + 30 * y)
    head[35:55, 30:45] = 255
    return cv2.GaussianBlur(head, (0, 0), 1.2).round().astype(np.uint8)


def saved(pixels, form, mode=None, **options):
    image = Image.fromarray(pixels)
    stream = io.BytesIO()
    (image.convert(mode) if mode else image).save(stream, form, **options)
    return stream.getvalue()


def by_opencv(pixels, suffix):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def on_margin(pixels, grey):
    return np.pad(pixels, ((30, 70), (90, 40)), constant_values=grey)


def in_rgb(pixels):
    return np.dstack([pixels] * 3)


FORMS = {
    "png": lambda p: saved(p, "PNG"),
    "jpeg": lambda p: saved(p, "JPEG", quality=95),
    "rgb jpeg": lambda p: saved(p, "JPEG", "RGB", quality=95),
    "progressive jpeg": lambda p: saved(p, "JPEG", "RGB", quality=95, progressive=True),
    "cmyk jpeg": lambda p: saved(p, "JPEG", "CMYK", quality=95),
    "bmp": lambda p: saved(p, "BMP", "RGB"),
    "gif": lambda p: saved(p, "GIF"),
    "webp": lambda p: saved(p, "WEBP", quality=95),
    "palette png": lambda p: saved(p, "PNG", "P"),
    "rgba png": lambda p: saved(p, "PNG", "RGBA"),
    "grey and alpha png": lambda p: saved(p, "PNG", "LA"),
    "white under clear air": lambda p: saved(
        np.dstack([np.where(p, p, 255), (p > 0) * np.uint8(255)]), "PNG"
    ),
    "12-bit png": lambda p: saved(p.astype(np.uint16) * 16, "PNG"),
    "16-bit png": lambda p: saved(p.astype(np.uint16) * 257, "PNG"),
    "12-bit rgb png": lambda p: by_opencv(in_rgb(p.astype(np.uint16) * 4), ".png"),
    "tiff": lambda p: saved(p, "TIFF"),
    "lzw tiff": lambda p: saved(p, "TIFF", compression="tiff_lzw"),
    "cmyk tiff": lambda p: saved(p, "TIFF", "CMYK"),
    "big-endian tiff": lambda p: saved((p.astype(np.uint16) * 16).astype(">u2"), "TIFF"),
    "signed tiff": lambda p: by_opencv(p.astype(np.int16) * 8 - 1000, ".tif"),
    "32-bit tiff": lambda p: saved(p.astype(np.int32) * 1000, "TIFF"),
    "12-bit rgb tiff": lambda p: by_opencv(in_rgb(p.astype(np.uint16) * 4), ".tif"),
    "float tiff": lambda p: saved(p / np.float32(255), "TIFF"),
    "float tiff with nan": lambda p: saved(np.where(p, p, np.float32("nan")), "TIFF"),
    "double tiff": lambda p: by_opencv(p / 255, ".tif"),
    "float rgb tiff": lambda p: cv2.imencode(
        ".tif", in_rgb(p / np.float32(255)), [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    )[1].tobytes(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_model_the_same_picture(clean, form):
    scan = read_scan(FORMS[form](clean))
    assert scan.pixels.shape == clean.shape
    assert scan.colour == 0
    difference = prepare(scan.pixels, SIZE).image - prepare(clean, SIZE).image
    assert np.abs(difference).mean() < 0.01


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_cut_off_picture_is_never_read_in_part(clean, form, share, capfd):
    content = FORMS[form](clean)
    with pytest.raises(ReadError, match=r"cut off|not an image"):
        read_scan(content[: int(len(content) * share)])
    assert not capfd.readouterr().err


@pytest.mark.parametrize("grey", [0, 255])
def test_a_margin_leaves_the_models_picture_alone(clean, grey):
    scan = read_scan(saved(on_margin(clean, grey), "PNG"))
    difference = prepare(scan.pixels, SIZE).image - prepare(clean, SIZE).image
    assert np.abs(difference).mean() < 0.04


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_a_viewer_would(clean, form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(clean, form, exif=exif)
    shown = Image.fromarray(clean)
    shown.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(shown), float)
    for source in (content, Image.open(io.BytesIO(content))):
        assert np.abs(read_scan(source).pixels - expected).mean() < 2


@pytest.mark.parametrize("name", ["SCAN.JPG", "scan", "scan.dcm", "scan.nii.gz", "脳 мозг 🧠.png"])
def test_the_name_does_not_matter(clean, tmp_path, name):
    (tmp_path / name).write_bytes(saved(clean, "PNG"))
    np.testing.assert_array_equal(read_scan(tmp_path / name).pixels, clean)


def test_pages_of_a_tiff_are_slices_and_a_thumbnail_is_noted(clean):
    pages = [Image.fromarray(clean // 2), Image.fromarray(clean[::4, ::4])]
    scan = read_scan(saved(clean, "TIFF", save_all=True, append_images=pages))
    np.testing.assert_array_equal(scan.pixels, [clean, clean // 2])
    assert [one.what for one in scan.skipped] == ["Page 3"]


def test_a_tint_is_not_colour_but_a_photo_is(clean):
    tinted = (in_rgb(clean) * [0.7, 0.85, 1]).astype(np.uint8)
    photo = np.dstack([clean, clean[::-1], clean[:, ::-1]])
    assert read_scan(saved(tinted, "PNG")).colour < 0.01
    assert read_scan(saved(photo, "PNG")).colour > 0.2


@pytest.mark.parametrize("side", [7100, 60_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(clean, side):
    content = bytearray(saved(clean, "PNG"))
    struct.pack_into(">II", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    with pytest.raises(ReadError, match="more than 50,000,000 pixels"):
        read_scan(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>404</html>", "not an image in a supported format"),
        (b"%PDF-1.7\n", "not an image in a supported format"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "not an image in a supported format"),
    ],
)
def test_a_file_that_is_no_picture_gets_a_one_line_cause(tmp_path, content, cause):
    (tmp_path / "scan.jpg").write_bytes(content)
    with pytest.raises(ReadError, match=rf"scan\.jpg .*{cause}[^\n]*$"):
        read_scan(tmp_path / "scan.jpg")
