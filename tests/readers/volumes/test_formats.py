import gzip
import zipfile

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from tests.builders.volumes import make_affine, phantom, write_volume
from tumorsense.core.errors import ReadError
from tumorsense.readers.read import read_scan

VOLUME = phantom()
SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]
RAS = np.array([[0, 0, 3.0, -20], [-2, 0, 0, 30], [0, 1.5, 0, -40], [0, 0, 0, 1]])


def as_affine(ras):
    """Turn a NIfTI affine into ours."""
    return (np.diag([-1, -1, 1, 1]) @ ras)[:, [2, 1, 0, 3]]


def by_itk(path, pixels, vector=False):
    sitk.WriteImage(sitk.GetImageFromArray(pixels, isVector=vector), path, useCompression=True)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
@pytest.mark.parametrize("slices", [1, 3, 12])
def test_voxels_and_geometry_come_back_as_written(tmp_path, suffix, plane, slices):
    affine = make_affine(plane, spacing=(5, 1, 1.5), tilt=20)
    scan = read_scan(write_volume(tmp_path / f"a{suffix}", VOLUME[:slices], affine))
    np.testing.assert_array_equal(scan.pixels, VOLUME[:slices])
    np.testing.assert_allclose(scan.affine, affine, atol=1e-4)
    assert scan.spacing == pytest.approx((1, 1.5))
    assert scan.refusal is None


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "f4", "f8"])
def test_every_number_type_is_read(tmp_path, suffix, dtype):
    pixels = (VOLUME // 6).astype(dtype)
    scan = read_scan(by_itk(tmp_path / f"a{suffix}", pixels))
    np.testing.assert_array_equal(scan.pixels, pixels)
    assert scan.pixels.itemsize <= 4


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_bytes_a_zip_and_a_wrong_name_read_alike(tmp_path, suffix):
    path = write_volume(tmp_path / f"a{suffix}", VOLUME).rename(tmp_path / "мозг.PNG")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "case/scan")
    for source in (path, path.read_bytes(), tmp_path / "a.zip"):
        np.testing.assert_array_equal(read_scan(source).pixels, VOLUME)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_fourth_axis_of_length_one_is_dropped_and_a_longer_one_explained(tmp_path, suffix):
    scan = read_scan(by_itk(tmp_path / f"a{suffix}", VOLUME[None]))
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert "placeholder" in scan.skipped[0].why
    with pytest.raises(ReadError, match="4D series of 5 volumes"):
        read_scan(by_itk(tmp_path / f"b{suffix}", np.stack([VOLUME] * 5)))
    with pytest.raises(ReadError, match="4D series of 6 volumes"):
        read_scan(by_itk(tmp_path / f"c{suffix}", np.stack([VOLUME] * 6, -1), vector=True))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_rgb_volume_becomes_grey(tmp_path, suffix):
    grey = (VOLUME // 3).astype(np.uint8)
    rgb, path = np.stack([grey] * 3, -1), tmp_path / f"a{suffix}"
    if "nii" in suffix:
        nib.save(nib.Nifti1Image(rgb.view([(c, "u1") for c in "RGB"])[..., 0].T, RAS), path)
    else:
        by_itk(path, rgb, vector=True)
    np.testing.assert_array_equal(read_scan(path).pixels, grey)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_two_dimensional_file_is_a_picture(tmp_path, suffix):
    scan = read_scan(by_itk(tmp_path / f"a{suffix}", VOLUME[6]))
    np.testing.assert_array_equal(scan.pixels, VOLUME[6])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("write", [write_volume, by_itk], ids=["plain", "compressed"])
def test_a_cut_off_volume_is_never_read_in_part(tmp_path, suffix, write, capfd):
    content = write(tmp_path / f"a{suffix}", VOLUME).read_bytes()
    for length in (200, len(content) // 2, len(content) - 20):
        with pytest.raises(ReadError, match="cut off"):
            read_scan(content[:length])
    assert not capfd.readouterr().err


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_a_damaged_compressed_volume_is_noticed(tmp_path, suffix):
    content = bytearray(by_itk(tmp_path / f"a{suffix}", VOLUME).read_bytes())
    content[len(content) // 2] ^= 0x10
    with pytest.raises(ReadError, match="damaged"):
        read_scan(content)


def test_a_gzipped_nifti_is_not_confused_with_a_plain_one_beside_it(tmp_path):
    write_volume(tmp_path / "a.nii", VOLUME[::-1])
    scan = read_scan(write_volume(tmp_path / "a.nii.gz", VOLUME))
    np.testing.assert_array_equal(scan.pixels, VOLUME)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_a_scaled_big_endian_nifti_with_an_extension(kind):
    image = kind(VOLUME.T * 0.37 - 5, RAS, kind.header_class(endianness=">"), dtype=np.int16)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"x" * 999))
    scan = read_scan(gzip.compress(image.to_bytes()))
    np.testing.assert_allclose(scan.pixels, VOLUME * 0.37 - 5, atol=0.01)
    np.testing.assert_allclose(scan.affine, as_affine(RAS))


@pytest.mark.parametrize("codes", [(1, 0), (0, 2), (1, 1), (1, 2), (2, 4)], ids=str)
def test_of_two_transforms_the_one_that_itk_takes_is_taken(tmp_path, codes):
    image = nib.Nifti1Image(VOLUME.T, None)
    image.set_qform(RAS, codes[0] or 1)
    image.set_sform(np.diag([-1, 1, 1, 1]) @ RAS, codes[1])
    image.header["qform_code"] = codes[0]
    nib.save(image, tmp_path / "a.nii")
    corner = sitk.ReadImage(tmp_path / "a.nii").TransformIndexToPhysicalPoint((3, 2, 1))
    affine = read_scan(tmp_path / "a.nii").affine
    np.testing.assert_allclose((affine @ [1, 2, 3, 1])[:3], corner, atol=1e-4)


def test_a_sheared_nifti_in_metres_is_placed_in_millimetres():
    sheared = RAS + np.outer([0, 0.5, 0, 0], [0, 0, 1, 0])
    image = nib.Nifti1Image(VOLUME.T, np.diag([0.001, 0.001, 0.001, 1]) @ sheared)
    image.header.set_xyzt_units("meter")
    np.testing.assert_allclose(read_scan(image.to_bytes()).affine, as_affine(sheared), atol=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        nib.Nifti1Image(VOLUME.T, None).to_bytes(),
        b"NRRD0004\ntype: ushort\ndimension: 3\nsizes: 40 48 12\nendian: little\nencoding: raw\n\n"
        + VOLUME.tobytes(),
        b"NDims = 3\nDimSize = 40 48 12\nElementType = MET_USHORT\nElementByteOrderMSB = True\n"
        b"ElementDataFile = LOCAL\n" + VOLUME.astype(">u2").tobytes(),
    ],
    ids=["nifti", "nrrd", "mha"],
)
def test_no_geometry_is_made_up_for_a_file_without_any(content):
    scan = read_scan(content)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert (scan.affine, scan.spacing) == (None, None)


@pytest.mark.parametrize("suffix", [".nhdr", ".mhd", ".hdr"])
def test_a_detached_header_is_explained(tmp_path, suffix):
    with pytest.raises(ReadError, match="voxels are in another file"):
        read_scan(write_volume(tmp_path / f"a{suffix}", VOLUME))


NRRD = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\n"
MHA = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\n"


@pytest.mark.parametrize(
    "header",
    [
        NRRD + "data file: {}\n\n",
        NRRD + "DataFile: {}\n\n",
        NRRD + "#\rdata file: {}\n\n",
        NRRD + "data file: LIST 3\n{}\n",
        MHA + "ElementDataFile = {}\n",
        MHA + "Comment = ElementDataFile = LOCAL\nElementDataFile = {}\n",
        MHA + "ElementDataFile = LIST\n{}\n",
    ],
)
def test_a_header_cannot_pull_in_another_file(tmp_path, header):
    (tmp_path / "private").write_bytes(b"12345678")
    with pytest.raises(ReadError, match="voxels are in another file"):
        read_scan(header.format(tmp_path / "private").encode())


def test_a_volume_past_the_limit_is_refused_from_its_header():
    header = nib.Nifti1Header()
    header.set_data_shape((900, 900, 900))
    for content in (
        header.binaryblock,
        (NRRD + "\n").replace("2 2 2", "900 900 900").encode(),
        (MHA + "ElementDataFile = LOCAL\n").replace("2 2 2", "900 900 900").encode(),
    ):
        with pytest.raises(ReadError, match="more than 200,000,000 voxels"):
            read_scan(content)


@pytest.mark.parametrize("pattern", ["brats/*t1ce*", "ixi/*", "lgg/*flair*", "ms/*", "pyrad*/*"])
def test_real_volumes_match_simpleitk(data, pattern):
    path = min((data / "volumes").glob(pattern))
    scan, image = read_scan(path), sitk.ReadImage(path)
    assert np.array_equal(scan.pixels, sitk.GetArrayViewFromImage(image))
    corner = image.TransformIndexToPhysicalPoint((30, 20, 10))
    np.testing.assert_allclose((scan.affine @ [10, 20, 30, 1])[:3], corner, atol=1e-3)
    assert scan.refusal is None
