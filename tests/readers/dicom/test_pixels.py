import io
import pickle

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate

from tests.builders.dicom import make_enhanced, make_series, save
from tests.builders.volumes import make_affine, phantom
from tumorsense.core.errors import ReadError
from tumorsense.readers.dicom import headers
from tumorsense.readers.dicom.assemble import assemble
from tumorsense.readers.dicom.frames import frames_of
from tumorsense.readers.dicom.headers import read_header
from tumorsense.readers.dicom.stacks import stacks_of
from tumorsense.readers.files import File
from tumorsense.readers.read import read_scan
from tumorsense.readers.volumes import read_volume

VOLUME = phantom()
SLICE = VOLUME[6]
GREY = (SLICE // 3).astype(np.uint8)


def decode(path):
    """Decode a file even if its series would be skipped."""
    file = File(path, path.name)
    (stack,) = stacks_of(frames_of(file, read_header(file).dataset))
    return assemble(stack, read_header, path.name, "Series 1")


def encoded(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def in_syntax(syntax):
    (dataset,) = make_series(SLICE)
    if syntax in (uid.RLELossless, uid.JPEGLSLossless):
        dataset.compress(syntax)
    elif syntax == uid.JPEG2000Lossless:
        with_stream(dataset, Image.fromarray(SLICE), "JPEG2000", no_jp2=True)
    elif syntax == uid.ExplicitVRBigEndian:
        dataset.PixelData = SLICE.astype(">u2").tobytes()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def with_stream(dataset, image, form, **options):
    stream = io.BytesIO()
    image.save(stream, form, **options)
    dataset.add_new("PixelData", "OB", encapsulate([stream.getvalue()]))


SYNTAXES = [*uid.UncompressedTransferSyntaxes, uid.RLELossless, uid.JPEGLSLossless]
SYNTAXES.append(uid.JPEG2000Lossless)


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_a_lone_slice_is_read_whole_or_not_at_all(syntax):
    content = encoded(in_syntax(syntax))
    scan = read_scan(content)
    np.testing.assert_array_equal(scan.pixels, SLICE)
    np.testing.assert_allclose(scan.affine, make_affine())
    for length in (140, 500, 900, len(content) // 2, len(content) - 40):
        with pytest.raises(ReadError, match="cut off"):
            read_scan(content[:length])


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("trailer", [0, 12, SLICE.nbytes - 12])
def test_pixels_are_found_between_private_elements_and_trailing_padding(syntax, trailer):
    dataset = in_syntax(syntax)
    dataset.private_block(0x2001, "VENDOR", create=True).add_new(1, "OB", b"\xe0\x7f\x10\0" * 9)
    if trailer:
        dataset.DataSetTrailingPadding = bytes(trailer)
    np.testing.assert_array_equal(read_scan(encoded(dataset)).pixels, SLICE)


@pytest.mark.parametrize("implicit", [True, False])
def test_a_file_with_no_preamble_is_read(implicit):
    (dataset,) = make_series(SLICE)
    del dataset.file_meta
    dcmwrite(stream := io.BytesIO(), dataset, implicit_vr=implicit, little_endian=True)
    np.testing.assert_array_equal(read_scan(stream.getvalue()).pixels, SLICE)


@pytest.mark.parametrize("enhanced", [False, True])
def test_each_slice_gets_its_own_rescale(tmp_path, enhanced):
    series = make_series(VOLUME, RescaleIntercept=-7)
    for slope, dataset in enumerate(series, 1):
        dataset.RescaleSlope = slope / 2
    save(tmp_path, [make_enhanced(series)] if enhanced else series)
    expected = VOLUME * np.arange(1, 13)[:, None, None] / 2 - 7
    np.testing.assert_allclose(read_scan(tmp_path).pixels, expected)


def test_monochrome1_is_turned_so_that_signal_is_bright(tmp_path):
    save(tmp_path, make_series(4095 - VOLUME, PhotometricInterpretation="MONOCHROME1"))
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, VOLUME - VOLUME.min())


def test_unused_bits_and_padding_do_not_swamp_the_signal():
    (overlaid,) = make_series(SLICE | 0x8000, BitsStored=12, HighBit=11)
    np.testing.assert_array_equal(read_scan(encoded(overlaid)).pixels, SLICE)
    (padded,) = make_series(np.pad(SLICE, 2, constant_values=0x8000), PixelRepresentation=1)
    padded.add_new("PixelPaddingValue", "SS", -32768)
    assert read_scan(encoded(padded)).pixels.min() == SLICE.min()


def test_a_signed_real_image_becomes_its_magnitude_with_black_air():
    tags = {"ImageType": ["ORIGINAL", "PRIMARY", "R", "IR"], "RescaleIntercept": -4096}
    stored = np.pad(2048 - SLICE, 4, mode="edge")
    (dataset,) = make_series(np.pad(stored, 5), RescaleSlope=2, **tags)
    pixels = read_scan(encoded(dataset)).pixels
    np.testing.assert_array_equal(pixels[9:-9, 9:-9], 2 * SLICE)
    assert not pixels[:5].any()


@pytest.mark.parametrize("form", ["rgb", "rle", "jpeg", "palette"])
def test_a_capture_in_colour_becomes_grey(form):
    (dataset,) = make_series(SLICE, Modality="OT", SOPClassUID=uid.SecondaryCaptureImageStorage)
    dataset.set_pixel_data(np.dstack([GREY] * 3), "RGB", 8)
    if form == "rle":
        dataset.compress(uid.RLELossless)
    elif form == "jpeg":
        image = Image.fromarray(GREY).convert("RGB")
        with_stream(dataset, image, "JPEG", quality=98, subsampling="4:2:2")
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    elif form == "palette":
        dataset.set_pixel_data(255 - GREY, "PALETTE COLOR", 8)
        for colour in ("Red", "Green", "Blue"):
            dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
            table = np.arange(255, -1, -1, dtype="<u2").tobytes()
            dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", table)
    scan = read_scan(encoded(dataset))
    np.testing.assert_allclose(scan.pixels, GREY, atol=4)
    assert scan.colour == 0


def test_a_stream_of_another_size_than_its_header_is_not_decoded():
    dataset = in_syntax(uid.JPEG2000Lossless)
    dataset.Rows = 8
    with pytest.raises(ReadError, match="damaged"):
        read_scan(encoded(dataset))


def test_an_unsupported_compression_is_named():
    dataset = in_syntax(uid.RLELossless)
    dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    with pytest.raises(ReadError, match=r"unsupported compression \(MPEG2"):
        read_scan(encoded(dataset))


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"Rows": 9000, "Columns": 9000}, "50,000,000 pixels"),
        ({"Rows": 512, "Columns": 512, "NumberOfFrames": 999}, "200,000,000 voxels"),
        ({"Rows": 1, "Columns": 1, "NumberOfFrames": 99_000_000}, "more than"),
    ],
)
def test_an_image_past_the_limit_is_refused_from_its_header(tags, cause):
    with pytest.raises(ReadError, match=cause):
        read_scan(encoded(make_series(SLICE, **tags)[0]))


def test_a_small_deflated_file_cannot_unpack_past_the_limit(monkeypatch):
    monkeypatch.setattr(headers, "MAX_DICOM_BYTES", 100_000)
    (dataset,) = make_series(np.zeros((300, 300)))
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    with pytest.raises(ReadError, match="larger than"):
        read_scan(encoded(dataset))


def test_a_scan_can_be_pickled_with_its_headers_and_no_second_copy_of_its_pixels():
    scan = pickle.loads(pickle.dumps(read_scan(encoded(in_syntax(uid.ExplicitVRLittleEndian)))))
    assert scan.dicom[0].header.Modality == "MR"
    assert "PixelData" not in scan.dicom[0].header


@pytest.mark.parametrize("number", range(1, 10))
def test_nine_encodings_of_a_mosaic_match_its_reference_conversion(data, number):
    folder = data / "dicom/dcm_qa_ts"
    mosaic = decode(folder / f"In/{number}.dcm").pixels
    tiles = mosaic.reshape(6, 64, 6, 64).swapaxes(1, 2).reshape(36, 64, 64)[:35]
    np.testing.assert_array_equal(tiles, read_volume(folder / "Ref/1.nii", "").pixels[:, ::-1])


def test_an_enhanced_file_matches_its_reference_conversion(data):
    folder = data / "dicom/dcm_qa_philips_enh"
    scan = decode(folder / "In/enh/1901_WIP_3DpCASL_real.dcm")
    reference = read_volume(folder / "Ref/1901_WIP_3DpCASL_enh_real.nii.gz", "")
    # The converter stores rows bottom first, and uses Philips' private scale.
    expected = reference.pixels[:, ::-1]
    np.testing.assert_allclose(
        scan.pixels / scan.pixels.max(), expected / expected.max(), atol=1e-5
    )
    np.testing.assert_allclose(
        scan.affine @ [39, 90, 7, 1], reference.affine @ [39, 5, 7, 1], atol=0.01
    )


def test_every_compression_of_one_slice_gives_that_slice(data):
    def pixels(name):
        return read_scan(data / "dicom/wg04" / name).pixels.astype(float)

    exact = pixels("MR4_RLE")
    for name in ("MR4_J2KR", "MR4_JLSL", "MR4_JPLL"):
        np.testing.assert_array_equal(pixels(name), exact)
    lossy = {
        "MR4_J2KI": exact,
        "MR4_JLSN": exact,
        "MR4_JPLY": exact,
        "MR1_JPLY": pixels("MR1_J2KR"),
    }
    for name, expected in lossy.items():
        assert np.abs(pixels(name) - expected).mean() < 0.02 * np.ptp(expected)


def test_every_encoding_of_a_multi_frame_file_agrees(data):
    first, *others = (read_scan(path) for path in sorted(data.glob("dicom/pydicom_data/*")))
    assert (first.pixels.shape, first.affine, len(others)) == ((10, 64, 64), None, 4)
    for other in others:
        np.testing.assert_array_equal(other.pixels, first.pixels)
