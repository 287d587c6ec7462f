from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.heads import LEFT_BALL, ORDERS, analyze_balls, cropped, head_scan, restored
from tests.builders.volumes import make_affine
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Segmentation
from tumorsense.measure.diameters import calipers, largest_cross
from tumorsense.measure.lesions import find_lesions


@pytest.mark.parametrize("angle", [0, 30, 90])
def test_diameters_of_an_ellipse_do_not_depend_on_its_angle(angle):
    mask = cv2.ellipse(np.zeros((120, 120), np.uint8), (60, 60), (50, 20), angle, 0, 360, 1, -1)
    assert calipers(mask, (0.5, 0.5)) == pytest.approx((50.5, 20.5), abs=0.8)


def test_diameters_follow_pixels_that_are_not_square():
    assert calipers(np.ones((10, 1), np.uint8), (3.0, 0.5)) == pytest.approx((30, 0.5))
    assert calipers(np.ones((1, 10), np.uint8), (3.0, 0.5)) == pytest.approx((5, 3))


@pytest.mark.parametrize(("left", "side"), [(-12, "right"), (2, "midline"), (12, "left")])
def test_the_side_is_judged_from_the_head_and_not_from_the_origin(left, side):
    assert analyze_balls(head_scan(((left, 20, 0), 10))).lesions[0].side == side


def test_a_slab_that_does_not_show_the_midline_gives_no_side():
    # The ball is on the patient's left, but right of this slab's middle.
    analysis = analyze_balls(cropped(head_scan(LEFT_BALL), 2, 48, 75))
    assert analysis.study.planes == ("sagittal",) and analysis.lesions[0].side is None


@pytest.mark.parametrize("angle", [0, 30, 90])
def test_rano_diameters_of_an_ellipse_are_its_axes_despite_a_pinhole(angle):
    mask = cv2.ellipse(np.zeros((120, 120), np.uint8), (60, 60), (50, 20), angle, 0, 360, 1, -1)
    mask[59:62, 59:62] = 0
    cross = largest_cross(mask[None], (0.5, 0.5))
    assert (cross.long.mm, cross.short.mm) == pytest.approx((50.5, 20.5), abs=0.8)


def measured(mask, slice_mm=1.0):
    scan = Scan(np.ones(mask.shape), affine=make_affine(spacing=(slice_mm, 1, 1)))
    return find_lesions(Segmentation(scan, {"core": mask}, "core"))


@pytest.mark.parametrize(
    ("diameter", "slices", "slice_mm", "measurable"),
    [
        (12, 2, 4, True),
        (8, 9, 4, False),
        (30, 1, 4, False),
        (12, 3, 6.5, False),
        (15, 3, 6.5, True),
    ],
)
def test_measurable_disease_needs_two_slices_and_ten_mm_or_twice_their_distance(
    diameter, slices, slice_mm, measurable
):
    mask = np.zeros((30, 100, 100), bool)
    mask[5 : 5 + slices] = np.hypot(*(np.indices((100, 100)) - 49.5)) < diameter / 2
    assert measured(mask, slice_mm)[0].measurable is measurable


def test_a_thin_rim_round_a_cavity_is_not_measurable():
    rim = np.abs(np.hypot(*(np.indices((100, 100)) - 49.5)) - 20) < 1.5
    (lesion,) = measured(np.broadcast_to(rim, (30, 100, 100)), 4)
    assert lesion.longest_mm == pytest.approx(43, abs=1) and not lesion.measurable


@given(st.integers(0, 999), st.sampled_from(ORDERS), st.sets(st.integers(0, 2)))
def test_lesions_add_up_to_the_mask_however_it_is_stored(seed, order, flips):
    mask = np.random.default_rng(seed).random((5, 7, 6)) < 0.15
    stored = restored(Scan(mask, affine=make_affine()), order, flips)
    segmentation = Segmentation(stored, {"core": stored.pixels}, "core")
    lesions = find_lesions(segmentation)
    assert sum(each.volume_ml for each in lesions) == pytest.approx(mask.sum() * 0.016)
    assert all(stored.pixels[each.voxel] for each in lesions)
    upright = find_lesions(Segmentation(Scan(mask, affine=make_affine()), {"core": mask}, "core"))
    assert [replace(a, voxel=b.voxel) for a, b in zip(lesions, upright, strict=True)] == [*upright]
