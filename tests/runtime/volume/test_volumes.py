from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders.heads import (
    LEFT_BALL,
    ORDERS,
    RIGHT_BALL,
    analyze_balls,
    ball_analyzer,
    cropped,
    from_centre,
    head_scan,
    restored,
)
from tumorsense.core.scan import Scan
from tumorsense.runtime.volume.sampling import MOST_SLICES


def ball_ml(ball):
    return 4 / 3 * np.pi * ball[1] ** 3 / 1000


def assert_consistent(analysis):
    """The label, mask, heatmap, lesions and scores all tell one story."""
    mask, heatmap, study = analysis.mask, analysis.heatmap, analysis.study
    assert mask.shape == heatmap.shape == analysis.scan.pixels.shape
    assert len(study.slice_scores) == len(mask)
    assert max(study.slice_scores) == pytest.approx(1 - analysis.probabilities["no_tumor"], 1e-4)
    if analysis.label == "no_tumor":
        assert not mask.any() and not heatmap.any() and not analysis.lesions
    else:
        assert heatmap.min() >= 0 and heatmap.max() == 1
        assert mask.flat[heatmap.argmax()] and mask[study.key_voxel]
        assert all(mask[lesion.voxel] for lesion in analysis.lesions)


@pytest.fixture(scope="module")
def two_balls():
    return analyze_balls(head_scan(LEFT_BALL, RIGHT_BALL, spacing=(2.5, 2.0, 1.6), tilt=12))


def test_lesions_are_listed_largest_first_with_their_true_size_and_side(two_balls):
    assert (two_balls.status, two_balls.label) == ("ok", "meningioma")
    assert [lesion.side for lesion in two_balls.lesions] == ["left", "right"]
    for lesion, ball in zip(two_balls.lesions, (LEFT_BALL, RIGHT_BALL), strict=True):
        assert lesion.volume_ml == pytest.approx(ball_ml(ball), rel=0.2)
        assert lesion.longest_mm == pytest.approx(2 * ball[1], abs=2.5)
        assert lesion.perpendicular_mm == pytest.approx(2 * ball[1], abs=2.5)
        assert from_centre(two_balls.scan, lesion.voxel) == pytest.approx(ball[0], abs=4)
    total = sum(lesion.volume_ml for lesion in two_balls.lesions)
    assert total == pytest.approx(two_balls.mask.sum() * 2.5 * 2.0 * 1.6 / 1000, abs=0.01)
    assert two_balls.study.planes == ("axial", "coronal", "sagittal")
    assert_consistent(two_balls)


@settings(max_examples=8)
@given(st.sampled_from(ORDERS), st.sets(st.integers(0, 2)))
def test_voxel_order_does_not_change_the_result_in_patient_space(two_balls, order, flips):
    other = analyze_balls(restored(two_balls.scan, order, flips))
    assert other.probabilities == pytest.approx(two_balls.probabilities)
    for name in ("mask", "heatmap"):
        expected = np.flip(getattr(two_balls, name).transpose(order), tuple(flips))
        np.testing.assert_array_equal(getattr(other, name), expected)
    for moved, lesion in zip(other.lesions, two_balls.lesions, strict=True):
        assert replace(moved, voxel=lesion.voxel) == lesion
        place = from_centre(two_balls.scan, lesion.voxel)
        assert from_centre(other.scan, moved.voxel) == pytest.approx(place)
    np.testing.assert_array_equal(other.view().mask, two_balls.view().mask)
    assert other.study.slice_scores[other.study.key_slice] > 0.9
    assert_consistent(other)


def test_mirroring_the_patient_swaps_the_side():
    scan = head_scan(LEFT_BALL)
    assert analyze_balls(replace(scan, pixels=scan.pixels[..., ::-1])).lesions[0].side == "right"


def test_the_left_of_the_patient_is_drawn_on_the_right_and_the_front_on_top():
    analysis = analyze_balls(head_scan(LEFT_BALL, plane="sagittal"))
    for axis, top, right in ((0, "A", "L"), (1, "S", "L"), (2, "S", "P")):
        view = analysis.view(axis)
        rows, columns = np.argwhere(view.mask).mean(axis=0) / view.mask.shape
        assert (view.edges.top, view.edges.right) == (top, right)
        assert rows < 0.48 and (columns > 0.5) == (right == "L")


def test_a_whole_healthy_head_is_cleared_from_one_coarse_sweep():
    analyzer = ball_analyzer()
    analysis = analyzer.analyze(head_scan(spacing=(1.0, 2.0, 2.0)))
    assert (analysis.status, analysis.label, analysis.reason) == ("ok", "no_tumor", None)
    assert (analysis.study.planes, analysis.study.step_mm) == (("axial",), 6.0)
    assert analysis.study.whole_brain and analysis.study.sequence == "t1c"
    assert len(analyzer.model.predictors[0].images) <= 25
    assert_consistent(analysis)


@pytest.mark.parametrize("height", range(6))
def test_a_lesion_of_twelve_millimetres_is_found_wherever_the_sweep_falls(height):
    analysis = analyze_balls(head_scan(((20, 10, height), 6), spacing=(1.0, 2.0, 2.0)))
    assert analysis.label == "meningioma"
    assert analysis.study.planes == ("axial", "coronal", "sagittal")


def test_many_lesions_are_all_outlined_within_the_budget_of_slices():
    balls = [((x, y, z), 9) for x in (-25, 25) for y in (-35, 0, 35) for z in (-18, 18)]
    analyzer = ball_analyzer()
    analysis = analyzer.analyze(head_scan(*balls))
    assert len(analyzer.model.predictors[0].images) <= MOST_SLICES
    assert len(analysis.lesions) == len(balls)
    assert_consistent(analysis)


@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
def test_thick_slices_are_all_read_in_their_own_plane_only(plane):
    analysis = analyze_balls(head_scan(LEFT_BALL, plane=plane, spacing=(6.5, 1.5, 1.5)))
    assert (analysis.study.planes, analysis.study.step_mm) == ((plane,), 6.5)
    assert analysis.lesions[0].side == "left"
    assert analysis.lesions[0].volume_ml == pytest.approx(ball_ml(LEFT_BALL), rel=0.15)
    assert_consistent(analysis)


def test_a_finding_in_one_thick_slice_is_neither_a_tumour_nor_cleared():
    analysis = analyze_balls(head_scan(((20, 10, 0), 6), spacing=(6.5, 1.5, 1.5)))
    assert analysis.status == "uncertain"
    assert from_centre(analysis.scan, analysis.study.key_voxel)[2] == pytest.approx(0, abs=1)
    assert_consistent(analysis)


def test_a_finding_that_other_planes_deny_is_dismissed_but_not_cleared():
    # Only in the axial plane is this head clearly taller than it is wide.
    analysis = analyze_balls(head_scan(LEFT_BALL), blind=lambda image: image[:, 7].any(), bias=-3)
    assert (analysis.status, analysis.label) == ("uncertain", "no_tumor")
    assert "not confirmed" in analysis.reason
    assert_consistent(analysis)


def test_a_calibration_that_calls_faint_evidence_a_tumour_still_gets_an_outline():
    analysis = analyze_balls(head_scan(LEFT_BALL, spacing=(6.0, 2.0, 2.0)), ceiling=-2, bias=6)
    assert analysis.lesions[0].volume_ml == pytest.approx(ball_ml(LEFT_BALL), rel=0.3)
    assert_consistent(analysis)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_a_tumour_is_found_in_very_few_slices(count, order):
    scan = restored(cropped(head_scan(LEFT_BALL), 0, 45, 45 + count), order, ())
    analysis = analyze_balls(scan)
    assert (analysis.status, analysis.label) == ("ok", "meningioma")
    assert (analysis.study.planes, analysis.lesions[0].side) == (("axial",), "left")
    assert (analysis.lesions[0].volume_ml is None) == (count == 1)
    assert_consistent(analysis)


def test_a_volume_without_geometry_gets_no_millimetres_and_no_side():
    analysis = analyze_balls(head_scan(LEFT_BALL).pixels)
    (lesion,) = analysis.lesions
    assert (lesion.volume_ml, lesion.longest_mm, lesion.side) == (None, None, None)
    assert (analysis.study.planes, analysis.study.step_mm) == ((), None)
    assert analysis.view().edges is None
    assert_consistent(analysis)


def test_a_model_without_outlines_gives_a_label_a_heatmap_and_a_key_slice():
    analysis = analyze_balls(head_scan(LEFT_BALL), outlines=False)
    assert (analysis.label, analysis.lesions, analysis.study.sequence) == ("meningioma", (), None)
    assert not analysis.mask.any() and analysis.heatmap[analysis.study.key_voxel] == 1
    assert np.linalg.norm(from_centre(analysis.scan, analysis.study.key_voxel) - LEFT_BALL[0]) < 18
    healthy = analyze_balls(head_scan(), outlines=False)
    assert (healthy.label, healthy.status) == ("no_tumor", "uncertain")


def test_a_z_scored_brain_on_zeros_is_read_like_the_plain_one():
    scan = head_scan(LEFT_BALL)
    pixels = np.where(scan.pixels, (scan.pixels - 480.0) / 250, 0).astype(np.float32)
    analysis = analyze_balls(replace(scan, pixels=pixels))
    assert analysis.study.whole_brain and analysis.lesions[0].side == "left"


def test_a_long_neck_does_not_get_a_study_refused():
    def gate(image):  # The neck is drawn round and plain.
        return -5.0 if np.median(image) > 0.9 else 5.0

    analysis = analyze_balls(head_scan(neck_mm=200, spacing=(5.0, 2.5, 2.5)), gate=gate)
    assert (analysis.status, analysis.label) == ("ok", "no_tumor")


def test_a_brain_with_cropped_sides_is_recognised_in_another_plane():
    def gate(image):  # Only sagittal cuts are wider than tall.
        return 5.0 if image[:, 7].any() else -5.0

    analysis = analyze_balls(cropped(head_scan(LEFT_BALL), 2, 12, 73), gate=gate)
    assert (analysis.status, analysis.label) == ("ok", "meningioma")


def test_a_volume_with_a_few_brain_like_slices_is_refused():
    answers = iter([5.0, -5.0, -5.0, -5.0] * 20)
    analysis = analyze_balls(head_scan(LEFT_BALL), gate=lambda image: next(answers))
    assert (analysis.status, analysis.label, analysis.study) == ("refused", None, None)
    assert "brain MRI" in analysis.reason and not analysis.mask.any()


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [(np.full((20, 64, 64), 7.0), "blank"), (np.arange(8000).reshape(20, 20, 20), "too small")],
)
def test_blank_and_tiny_volumes_are_refused(pixels, cause):
    analysis = analyze_balls(Scan(pixels, affine=np.eye(4)))
    assert analysis.status == "refused" and cause in analysis.reason


@given(
    st.tuples(*[st.sampled_from([1, 2, 7, 33, 70])] * 3),
    st.tuples(*[st.sampled_from([0.001, 0.5, 3.0, 400.0])] * 3),
    st.sampled_from([0.001, 0.1, 0.6]),
)
def test_any_shape_and_spacing_gives_a_refusal_or_a_consistent_result(shape, spacing, density):
    pixels = np.uint8(np.random.default_rng(0).random(shape) < density)
    analysis = analyze_balls(Scan(pixels, affine=np.diag([*spacing, 1.0])))
    if analysis.status == "refused":
        assert analysis.reason
    else:
        assert_consistent(analysis)
