"""Pictures and volumes that are no longer as the scanner made them."""

import csv
import io

import cv2
import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image

from tests.builders.dicom import make_series, save, write_series
from tests.builders.volumes import make_affine, phantom, write_volume
from tumorsense.core.errors import ReadError
from tumorsense.readers.read import read_scan
from tumorsense.readers.samples import sample_scans

HEAD, LESION = (np.uint8(np.clip(scan.pixels, 0, 255)) for scan in sample_scans())
VOLUME = phantom()


def saved(pixels, form="PNG", **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), form, **options)
    return stream.getvalue()


def said(source):
    scan = read_scan(source)
    return " ".join([scan.refusal or "", *(one.text for one in scan.concerns)]).strip()


def coloured(grey):
    return np.dstack([grey] * 3)


@pytest.mark.parametrize(
    "pixels",
    [
        HEAD,
        LESION,
        np.rot90(HEAD),
        np.where(cv2.blur(HEAD, (9, 9)) > 8, HEAD // 2 + 20, 70).astype(np.uint8),
        HEAD // 9,
        np.pad(HEAD, 60, constant_values=255),
        np.uint8(coloured(HEAD) * [0.6, 0.8, 1]),
        cv2.putText(coloured(HEAD), "SAG T1", (2, 14), 0, 0.5, (255, 255, 0), 2),
    ],
    ids=[
        "plain",
        "ring enhancement",
        "turned",
        "grey air",
        "29 greys",
        "white margin",
        "tinted",
        "caption",
    ],
)
def test_an_ordinary_picture_is_left_alone(pixels):
    scan = read_scan(saved(pixels))
    assert (scan.refusal, scan.concerns, scan.skipped) == (None, (), ())


@pytest.mark.parametrize("inverted", [255 - HEAD, 4000 - HEAD.astype(np.uint16), -1.0 * HEAD])
def test_black_and_white_are_swapped_back(inverted):
    scan = read_scan(inverted)
    np.testing.assert_array_equal(scan.pixels, HEAD)
    assert "swapped" in scan.skipped[0].why


@pytest.mark.parametrize("grid", [(1, 2), (2, 2), (3, 4)])
def test_tiled_slices_are_a_concern(grid):
    assert "several slices" in said(np.tile(HEAD, grid))
    assert "several slices" in said(np.tile(np.pad(HEAD, 12, constant_values=255), grid))


def test_a_head_cut_out_on_white_is_not_inverted():
    cut_out = np.where(cv2.blur(HEAD, (9, 9)) > 60, HEAD // 2, 255).astype(np.uint8)
    np.testing.assert_array_equal(read_scan(cut_out).pixels, cut_out)
    assert "may be swapped" in said(cut_out)


@pytest.mark.parametrize("ink", [(255, 255, 255), (255, 0, 0), (255, 255, 0)])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rgb, ink: cv2.circle(rgb, (130, 100), 24, ink, 2),
        lambda rgb, ink: cv2.arrowedLine(rgb, (160, 130), (125, 95), ink, 2, tipLength=0.3),
    ],
    ids=["ring", "arrow"],
)
def test_a_mark_on_the_head_is_a_concern(draw, ink):
    marked = draw(coloured(HEAD), ink)
    assert "drawn" in said(saved(marked, "JPEG", quality=92))
    assert "drawn" in said(marked)


def test_a_photo_is_known_by_its_glare_or_its_camera():
    glare = np.linspace(10, 60, HEAD.shape[1])
    assert "photo" in said(np.uint8(0.7 * HEAD + glare))
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLength] = 4.2
    assert "photo" in said(saved(HEAD, "JPEG", exif=exif))


@pytest.mark.parametrize("form", ["PNG", "JPEG"])
def test_masks_and_noise_are_refused(form):
    assert "mask" in said(saved(np.uint8(LESION > HEAD + 30.0) * 255, form))
    assert "noise" in said(saved(np.random.default_rng(0).integers(0, 256, (40, 2000), "u1"), form))


def test_a_damaged_block_of_a_jpeg_is_an_error_and_padding_is_not():
    whole = saved(HEAD, "JPEG", quality=95)
    with pytest.raises(ReadError, match="damaged"):
        read_scan(whole[:5000] + bytes(512) + whole[5512:])
    for padded in (whole + bytes(99), whole[:20] + bytes(30) + whole[20:]):
        np.testing.assert_array_equal(read_scan(padded).pixels, read_scan(whole).pixels)


@given(arrays(st.sampled_from(["u1", "i2", "f4"]), st.sampled_from([(32, 40), (300, 33)])))
def test_any_pixels_are_judged_without_an_error(pixels):
    assert read_scan(pixels).pixels.shape == pixels.shape


@pytest.mark.parametrize("fill", [-2000, -32768, 32767])
def test_padding_becomes_air(tmp_path, fill):
    clean = np.pad(VOLUME, ((0, 0), (4, 4), (4, 4))).astype(np.int16)
    padded = np.pad(VOLUME.astype(np.int16), ((0, 0), (4, 4), (4, 4)), constant_values=fill)
    series = make_series(padded.view(np.uint16), PixelRepresentation=1)
    save(tmp_path / "dicom", series)
    for source in (write_volume(tmp_path / "a.nii", padded), tmp_path / "dicom", padded):
        np.testing.assert_array_equal(read_scan(source).pixels, clean)


def test_a_smooth_scan_in_few_greys_is_no_label_map_but_a_parcellation_is(tmp_path):
    smooth = np.stack([cv2.GaussianBlur(cv2.resize(HEAD, (512, 512)), (0, 0), 3) // 8] * 3)
    assert read_scan(write_volume(tmp_path / "a.nii", smooth)).refusal is None
    labels = np.r_[0, np.random.default_rng(0).permutation(40) + 1].astype(np.uint8)[smooth]
    assert "label map" in read_scan(write_volume(tmp_path / "b.nii", labels)).refusal


@pytest.mark.parametrize(
    ("diagonal", "cause"),
    [
        ([1, 1, 1], "placeholder"),
        ([-1, -1, 1], "placeholder"),
        ([20, 20, 40], "units"),
        ([0.2, 0.2, 0.4], "units"),
        ([0.002, 0.002, 0.004], "units"),
        ([2000, 2000, 4000], "units"),
    ],
)
def test_geometry_that_cannot_be_a_heads_is_dropped_with_its_cause(tmp_path, diagonal, cause):
    nib.save(nib.Nifti1Image(VOLUME.T, np.diag([*diagonal, 1.0])), tmp_path / "a.nii")
    scan = read_scan(tmp_path / "a.nii")
    assert (scan.affine, scan.spacing) == (None, None)
    assert cause in scan.skipped[0].why
    assert cause in scan.concerns[0].text


def test_dicom_in_the_wrong_units_gets_no_millimetres(tmp_path):
    write_series(tmp_path, VOLUME, make_affine(spacing=(40, 20, 20)))
    assert read_scan(tmp_path).affine is None


@pytest.mark.parametrize(("code", "used"), [(1, "sform"), (2, "qform")])
def test_the_transform_that_was_used_is_named(tmp_path, code, used):
    image = nib.Nifti1Image(VOLUME.T, None)
    image.set_qform(np.diag([2.0, 2, 4, 1]), 1)
    image.set_sform(np.diag([3.0, 3, 4, 1]), code)
    nib.save(image, tmp_path / "a.nii")
    scan = read_scan(tmp_path / "a.nii")
    assert scan.skipped[0].why == f"It disagrees with the {used}, which was used."
    assert (scan.forms.sform[1], scan.forms.voxel_size) == (code, (2, 2, 4))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tiled.jpg", "several slices"),
        ("ring.jpg", "drawn"),
        ("mask.png", "mask"),
        ("noise_strip.png", "noise"),
        ("identity_affine.nii.gz", "placeholder"),
    ],
)
def test_real_awkward_files_get_their_true_cause(data, name, cause):
    assert cause in said(data / "awkward" / name)


def test_real_awkward_files_that_can_be_put_right_are(data):
    inverted = read_scan(data / "awkward/inverted.jpg").pixels
    assert np.abs(inverted - 1.0 * read_scan(data / "cheng/images/116.jpg").pixels).mean() < 2
    assert read_scan(data / "awkward/padded.nii.gz").pixels.min() == 0
    with pytest.raises(ReadError, match="damaged"):
        read_scan(data / "awkward/damaged.jpg")


@pytest.mark.parametrize("source", ["cheng", "lgg", "medpix", "web"])
def test_few_real_pictures_raise_a_concern(data, source):
    with (data / "slices.csv").open() as table:
        rows = [r for r in csv.DictReader(table) if (r["source"], r["split"]) == (source, "train")]
    assert sum(bool(said(data / row["path"])) for row in rows[:: len(rows) // 50]) <= 2


@pytest.mark.parametrize("case", ["TCGA_HT_7680", "TCGA_HT_7860"])
def test_a_scan_whose_air_is_flat_in_a_few_greys_is_no_label_map(case, data):
    folder = data / "volumes" / "lgg"
    assert read_scan(folder / f"{case}_flair.nii.gz").refusal is None
    assert "label map" in read_scan(folder / f"{case}_mask.nii.gz").refusal
