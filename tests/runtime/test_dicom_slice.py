from dataclasses import replace

import numpy as np
import pytest

from tests.builders.dicom import write_series
from tests.builders.heads import (
    LEFT_BALL,
    analyze_balls,
    ball_analyzer,
    cropped,
    from_centre,
    head_scan,
    restored,
)
from tumorsense.core.scan import Scan

HEAD = head_scan(LEFT_BALL, spacing=(2.0, 1.0, 2.0))


def lone_file(folder, scan):
    return write_series(folder, scan.pixels, scan.affine)[0]


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
@pytest.mark.parametrize("flips", [(), (1,), (2,), (1, 2)])
def test_a_dicom_slice_is_turned_upright_and_measured(tmp_path, order, flips):
    upright = cropped(HEAD, 0, 45, 46)
    scan = restored(upright, order, flips)
    analyzer = ball_analyzer()
    analyzer.analyze(lone_file(tmp_path / "upright", upright))
    analysis = analyzer.analyze(lone_file(tmp_path / "turned", scan))
    np.testing.assert_array_equal(*analyzer.model.predictors[0].images)
    (lesion,) = analysis.lesions
    assert (lesion.side, lesion.volume_ml, analysis.study) == ("left", None, None)
    assert (lesion.longest_mm, lesion.perpendicular_mm) == pytest.approx((32, 32), abs=2.5)
    assert from_centre(scan, lesion.voxel) == pytest.approx(LEFT_BALL[0], abs=6)
    assert np.mean(scan.pixels[0][analysis.mask] >= 1000) > 0.9
    assert analysis.mask.flat[analysis.heatmap.argmax()]


def test_a_sagittal_slice_has_no_side(tmp_path):
    scan = restored(cropped(HEAD, 2, 57, 58), (2, 0, 1), ())
    analysis = analyze_balls(lone_file(tmp_path, scan))
    assert analysis.view().plane == "sagittal" and analysis.lesions[0].side is None


def test_pixel_spacing_alone_gives_diameters_and_true_proportions_but_no_side():
    analysis = analyze_balls(Scan(HEAD.pixels[45], spacing=(1.0, 2.0)))
    assert analysis.lesions[0].longest_mm == pytest.approx(32, abs=2.5)
    assert analysis.lesions[0].side is None and analysis.view().pixels.shape == (200, 170)


def test_one_dicom_slice_does_not_clear_a_study(tmp_path):
    scan = cropped(HEAD, 0, 28, 29)
    analysis = analyze_balls(lone_file(tmp_path, scan))
    assert (analysis.status, analysis.label) == ("uncertain", "no_tumor")
    assert "single slice" in analysis.reason
    assert analyze_balls(scan.pixels[0]).status == "ok"


def test_a_scan_refused_from_its_header_never_reaches_the_network():
    analyzer = ball_analyzer()
    analysis = analyzer.analyze(replace(HEAD, refusal="This is CT."))
    assert (analysis.status, analysis.reason) == ("refused", "This is CT.")
    assert not analyzer.model.predictors[0].images
