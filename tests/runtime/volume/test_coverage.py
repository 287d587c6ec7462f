from dataclasses import replace

import numpy as np
import pytest

from tests.builders.heads import LEFT_BALL, analyze_balls, cropped, head_scan
from tumorsense.preprocess.volume import find_head

HEAD = head_scan(neck_mm=40)  # 102 slices from the neck up, 100 rows and 85 columns, at 2 mm.


def assert_not_cleared(analysis, cause):
    assert (analysis.status, analysis.label) == ("uncertain", "no_tumor")
    assert not analysis.study.whole_brain and cause in analysis.reason
    assert analysis.headline.startswith("Uncertain")


@pytest.mark.parametrize(
    ("axis", "start", "stop", "cause"),
    [
        (0, 55, 58, "slab of 6 mm"),
        (0, 0, 75, "top is cut off"),
        (0, 45, 102, "bottom is cut off"),
        (1, 30, 100, "front is cut off"),
        (1, 0, 70, "back is cut off"),
        (2, 25, 85, "right side is cut off"),
        (2, 0, 60, "left side is cut off"),
    ],
)
def test_part_of_a_brain_is_never_cleared(axis, start, stop, cause):
    assert_not_cleared(analyze_balls(cropped(HEAD, axis, start, stop)), cause)


def test_a_volume_that_only_grazes_the_scalp_is_whole():
    assert analyze_balls(cropped(cropped(HEAD, 0, 15, 94), 2, 8, 77)).status == "ok"


def test_a_brain_without_its_skull_has_less_to_spare():
    whole = head_scan(scalp=False)
    assert analyze_balls(whole).study.skull_stripped and analyze_balls(whole).study.whole_brain
    assert not analyze_balls(HEAD).study.skull_stripped
    assert_not_cleared(analyze_balls(cropped(whole, 0, 0, 66)), "top is cut off")


@pytest.mark.parametrize(("blank", "cause"), [(slice(75, None), "top"), (slice(55, 65), "20 mm")])
def test_blank_slices_cover_nothing(blank, cause):
    pixels = HEAD.pixels.copy()
    pixels[blank] = 0
    assert_not_cleared(analyze_balls(replace(HEAD, pixels=pixels)), cause)


def test_a_long_run_of_missing_dicom_slices_is_not_cleared_but_one_is():
    def lacking(count):
        return replace(HEAD, dicom=tuple(None if 50 <= i < 50 + count else i for i in range(102)))

    assert analyze_balls(lacking(1)).status == "ok"
    assert_not_cleared(analyze_balls(lacking(8)), "16 mm has no slices")


def test_a_series_that_lacks_many_scattered_slices_is_not_cleared():
    scan = head_scan(spacing=(4.0, 2.0, 2.0))
    sources = tuple(None if index % 4 == 1 else object() for index in range(len(scan.pixels)))
    assert_not_cleared(analyze_balls(replace(scan, dicom=sources)), "10 of its 41 slices")


def test_slices_far_apart_are_not_cleared():
    assert_not_cleared(analyze_balls(head_scan(spacing=(15.0, 2.0, 2.0))), "15 mm has no slices")


def test_a_volume_without_geometry_is_not_cleared():
    assert_not_cleared(analyze_balls(HEAD.pixels), "no geometry")


def test_a_head_that_is_only_partly_recognised_is_not_cleared():
    answers = iter([-5.0] * 15 + [5.0] * 99)
    assert_not_cleared(analyze_balls(head_scan(), gate=lambda image: next(answers)), "recognised")


def test_a_tumour_in_part_of_a_brain_stands():
    analysis = analyze_balls(cropped(head_scan(LEFT_BALL), 0, 36, 56))
    assert (analysis.status, analysis.study.whole_brain) == ("ok", False)


def test_a_head_on_its_side_is_whole():
    stack = cropped(HEAD, 0, 26, 102)
    turned = replace(stack, pixels=np.rot90(stack.pixels, axes=(1, 2)))
    assert find_head(turned).sideways and not find_head(stack).sideways
    assert analyze_balls(turned).cleared
    ill = head_scan(LEFT_BALL)
    analysis = analyze_balls(replace(ill, pixels=np.rot90(ill.pixels, axes=(1, 2))))
    assert analysis.found and "on its side" in analysis.reason


def in_noise(scan):
    pixels = np.pad(scan.pixels, ((0, 6), (6, 6), (6, 6)))
    noise = np.random.default_rng(0).integers(0, 1030, pixels.shape, np.uint16)
    return replace(scan, pixels=np.where(pixels, pixels, noise))


def test_noise_in_the_air_is_taken_out():
    assert_not_cleared(analyze_balls(in_noise(HEAD)), "Noise fills the air")
    assert analyze_balls(in_noise(head_scan(LEFT_BALL))).lesions[0].side == "left"


def test_bright_air_is_given_as_the_cause():
    pixels = np.pad(HEAD.pixels, 10)
    assert_not_cleared(analyze_balls(replace(HEAD, pixels=np.where(pixels, pixels, 900))), "air")
