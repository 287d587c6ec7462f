import cv2
import numpy as np
import pytest

from tests.builders.heads import LEFT_BALL, analyze_balls, cropped, head_scan
from tumorsense.measure.diameters import calipers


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
