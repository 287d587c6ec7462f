import gzip

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from tests.builders.heads import CENTRE, LEFT_BALL, analyze_balls, head_scan, restored
from tests.builders.volumes import write_volume
from tumorsense.core.scan import Scan
from tumorsense.writers.nifti import heatmap_nifti, mask_nifti


def load(content):
    return nibabel.Nifti1Image.from_bytes(gzip.decompress(content))


@pytest.mark.parametrize(
    ("name", "plane", "order", "flips"),
    [
        ("scan.nii.gz", "axial", (0, 1, 2), ()),
        ("scan.nii", "sagittal", (0, 1, 2), (0,)),
        ("scan.nrrd", "coronal", (2, 0, 1), (1,)),
    ],
)
def test_maps_overlay_the_input_in_two_readers(tmp_path, name, plane, order, flips):
    scan = restored(head_scan(LEFT_BALL, plane=plane, spacing=(4, 2, 2.5), tilt=15), order, flips)
    source = write_volume(tmp_path / name, scan.pixels, scan.affine)
    analysis = analyze_balls(source)
    given = sitk.ReadImage(source)
    for values, write in ((analysis.mask, mask_nifti), (analysis.heatmap, heatmap_nifti)):
        (tmp_path / "map.nii.gz").write_bytes(write(analysis))
        written = sitk.ReadImage(tmp_path / "map.nii.gz")
        assert written.IsSameImageGeometryAs(given, 1e-4, 1e-5)
        np.testing.assert_array_equal(sitk.GetArrayFromImage(written), values)

    mask = load(mask_nifti(analysis))
    middle = np.argwhere(np.asanyarray(mask.dataobj)).mean(axis=0)
    for affine in (mask.get_sform(), mask.get_qform()):
        ras = nibabel.affines.apply_affine(affine, middle)
        assert ras * [-1, -1, 1] - CENTRE == pytest.approx(LEFT_BALL[0], abs=1)
    assert mask.get_data_dtype() == np.uint8 and mask.header.get_xyzt_units()[0] == "mm"


def test_a_sheared_stack_keeps_its_shear():
    scan = head_scan(spacing=(6.0, 3.0, 3.0))
    scan.affine[1, 0] = 1.5
    affine = load(mask_nifti(analyze_balls(scan))).affine
    assert affine[:3, 2] == pytest.approx([0, -1.5, 6])


def test_a_volume_without_geometry_is_given_none():
    analysis = analyze_balls(Scan(head_scan(LEFT_BALL, spacing=(6.0, 3.0, 3.0)).pixels))
    image = load(mask_nifti(analysis))
    assert (image.header["sform_code"], image.header["qform_code"]) == (0, 0)
    np.testing.assert_array_equal(np.asanyarray(image.dataobj).T, analysis.mask)


@pytest.mark.parametrize(("mirror", "side"), [(1, "left"), (-1, None)])
def test_transforms_that_disagree_are_both_kept_and_mirrored_ones_give_no_side(
    tmp_path, mirror, side
):
    scan = head_scan(LEFT_BALL, spacing=(4, 2, 2))
    image = nibabel.load(write_volume(tmp_path / "scanner.nii", scan.pixels, scan.affine))
    moved = nibabel.affines.from_matvec(np.diag([mirror, 1, 1]), [5, -20, 8]) @ image.affine
    image.set_sform(moved, "aligned")
    nibabel.save(image, source := tmp_path / "registered.nii")
    analysis = analyze_balls(source)
    (written := tmp_path / "mask.nii.gz").write_bytes(mask_nifti(analysis))
    np.testing.assert_allclose(nibabel.load(written).affine, moved, atol=1e-4)
    assert sitk.ReadImage(written).IsSameImageGeometryAs(sitk.ReadImage(source), 1e-4, 1e-5)
    assert analysis.lesions[0].side == side


@pytest.mark.parametrize("codes", [(4, 4), (0, 2), (1, 0), (0, 0)])
def test_the_header_copies_its_sources_codes_and_voxel_size(tmp_path, codes):
    scan = head_scan(LEFT_BALL, spacing=(5, 2.5, 2))
    image = nibabel.load(write_volume(tmp_path / "plain.nii", scan.pixels, scan.affine))
    given = nibabel.Nifti1Image(np.asanyarray(image.dataobj), None, image.header)
    given.header["qform_code"], given.header["sform_code"] = codes
    nibabel.save(given, source := tmp_path / "coded.nii")
    header = load(mask_nifti(analyze_balls(source))).header
    assert (header["qform_code"], header["sform_code"]) == codes
    assert header.get_zooms() == pytest.approx((2, 2.5, 5))
    np.testing.assert_allclose(header.get_best_affine(), nibabel.load(source).affine, atol=1e-4)
