import copy
import random
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.uid import generate_uid

from tests.builders.dicom import make_enhanced, make_series, save, write_series
from tests.builders.volumes import make_affine, phantom
from tumorsense.core.errors import ReadError
from tumorsense.readers.read import read_scan

VOLUME = phantom()


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-500])


@pytest.mark.parametrize("enhanced", [False, True])
@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
def test_shuffled_oblique_slices_are_ordered_by_geometry(tmp_path, plane, enhanced):
    affine = make_affine(plane, spacing=(4, 1, 1.5), tilt=25)
    series = make_series(VOLUME, affine)
    random.Random(0).shuffle(series)
    for number, dataset in enumerate(series, 1):
        dataset.InstanceNumber = number
    save(tmp_path, [make_enhanced(series)] if enhanced else series)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    np.testing.assert_allclose(scan.affine, affine, atol=1e-4)
    assert scan.skipped == ()
    for index, (header, frame) in enumerate(scan.dicom):
        source = series[(frame or header.InstanceNumber) - 1]
        np.testing.assert_array_equal(source.pixel_array, VOLUME[index])


@pytest.mark.parametrize(("step", "rounding"), [(4.03, 0.1), (1.2, 0.5)])
def test_rounded_positions_still_make_a_square_even_grid(tmp_path, step, rounding):
    affine = make_affine(spacing=(step, 2, 2), tilt=11)
    series = make_series(VOLUME, affine)
    for index, one in enumerate(series):
        rounded = np.round(np.divide(one.ImagePositionPatient, rounding)) * rounding
        one.ImagePositionPatient = rounded.round(1).tolist()
        one.ImageOrientationPatient = np.round(one.ImageOrientationPatient, 3 + index % 2).tolist()
    save(tmp_path, series)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    np.testing.assert_allclose(scan.affine, affine, atol=0.03)
    products = scan.affine[:3, :3].T @ scan.affine[:3, :3]
    np.testing.assert_allclose(products, np.diag(products.diagonal()), atol=1e-9)


def test_a_sheared_stack_keeps_its_shear(tmp_path):
    affine = make_affine()
    affine[1, 0] = 1
    write_series(tmp_path, VOLUME, affine)
    np.testing.assert_allclose(read_scan(tmp_path).affine, affine)


@pytest.mark.parametrize(("new_uid", "rounding"), [(False, 0), (True, 0), (True, 0.125)])
def test_a_slice_sent_twice_is_read_once_and_noted(tmp_path, new_uid, rounding):
    series = make_series(VOLUME)
    again = copy.deepcopy(series[4])
    again.ImagePositionPatient[2] += rounding
    if new_uid:
        again.SOPInstanceUID = generate_uid()
    save(tmp_path, [*series, again])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert scan.skipped == (("1 file", "It repeats a slice that was read already."),)


def test_a_series_sent_three_times_is_not_taken_for_a_time_series(tmp_path):
    save(tmp_path, make_series(VOLUME) * 3)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert scan.skipped == (("24 files", "Each repeats a slice that was read already."),)


def test_missing_slices_are_filled_and_noted_and_the_rest_keep_their_places(tmp_path):
    paths = write_series(tmp_path, VOLUME)
    for index in (3, 7, 8):
        paths[index].unlink()
    scan = read_scan(tmp_path)
    np.testing.assert_allclose(scan.affine, make_affine())
    np.testing.assert_array_equal(scan.pixels[9:], VOLUME[9:])
    np.testing.assert_allclose(scan.pixels[3], VOLUME[[2, 4]].mean(axis=0), atol=1)
    assert [index for index, source in enumerate(scan.dicom) if source is None] == [3, 7, 8]
    assert [one.what for one in scan.skipped] == ["Slice 3", "Slices 7 to 8"]


def test_damaged_slices_are_noted_and_a_good_copy_stands_in(tmp_path):
    series = make_series(VOLUME)
    paths = save(tmp_path, [*series, series[2]])
    for index in (0, 2, 5):
        cut_off(paths[index])
    paths[8].write_bytes(paths[8].read_bytes()[:400])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels[:4], VOLUME[1:5])
    np.testing.assert_allclose(scan.affine[:, 3], make_affine() @ [1, 0, 0, 1])
    assert [one.what for one in scan.skipped if "damaged" in one.why] == ["3 files", "1 file"]
    assert [one.kind for one in scan.concerns] == ["unread_series"]


def test_a_series_that_is_mostly_damaged_is_an_error(tmp_path):
    for path in write_series(tmp_path, VOLUME)[3:]:
        cut_off(path)
    with pytest.raises(ReadError, match="cut off"):
        read_scan(tmp_path)


def test_uneven_spacing_keeps_every_slice_and_gives_no_geometry(tmp_path):
    series = make_series(VOLUME)
    for dataset, height in zip(series, np.cumsum([3] * 6 + [4.4] * 6), strict=True):
        dataset.ImagePositionPatient = [0, 0, round(height, 1)]
    save(tmp_path, series[::-1])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert (scan.affine, scan.spacing) == (None, (2, 2))
    assert "uneven" in scan.skipped[0].why


@pytest.mark.parametrize("orientation", [None, [0] * 6])
def test_slices_without_geometry_are_ordered_by_number(tmp_path, orientation):
    save(tmp_path, make_series(VOLUME, ImageOrientationPatient=orientation)[::-1])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert scan.affine is None


@pytest.mark.parametrize("fault", ["a series UID each", "one object UID", "one position"])
def test_a_careless_anonymiser_loses_no_slice(tmp_path, fault):
    series = make_series(VOLUME)
    for dataset in series:
        if fault == "a series UID each":
            dataset.SeriesInstanceUID = generate_uid()
        elif fault == "one object UID":
            dataset.SOPInstanceUID = "1.2.3"
        else:
            dataset.ImagePositionPatient = [0, 0, 0]
    save(tmp_path, series)
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, VOLUME)


def test_a_reference_image_and_phase_images_in_the_series_are_set_apart(tmp_path):
    same = {"SeriesInstanceUID": "1.2.3"}
    write_series(tmp_path, VOLUME[0], make_affine("sagittal"), **same)
    write_series(tmp_path, VOLUME[::-1], ImageType=["ORIGINAL", "PRIMARY", "P"], **same)
    write_series(tmp_path, VOLUME, **same)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert [one.why[:17] for one in scan.skipped] == ["It is a localizer", "It is a phase ima"]


def test_the_phase_frames_of_an_enhanced_object_are_set_apart(tmp_path):
    enhanced = make_enhanced([*make_series(VOLUME), *make_series(VOLUME[::-1])])
    for index, groups in enumerate(enhanced.PerFrameFunctionalGroupsSequence):
        groups.MRImageFrameTypeSequence = [kind := Dataset()]
        kind.FrameType = ["ORIGINAL", "PRIMARY", "T1", "NONE"]
        kind.ComplexImageComponent = "MAGNITUDE" if index < len(VOLUME) else "PHASE"
    save(tmp_path, [enhanced])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert [one.why for one in scan.skipped] == ["It is a phase image."]


def test_a_real_series_matches_simpleitk(data, tmp_path):
    with zipfile.ZipFile(data / "volumes/philips_t1_dicom.zip") as archive:
        archive.extractall(tmp_path, sorted(archive.namelist())[80:92])
    scan = read_scan(tmp_path)
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "mprage")))
    np.testing.assert_allclose(scan.pixels, sitk.GetArrayViewFromImage(image), rtol=1e-5)
    corner = image.TransformIndexToPhysicalPoint((250, 200, 11))
    np.testing.assert_allclose((scan.affine @ [11, 200, 250, 1])[:3], corner, atol=0.01)
