from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.builders.volumes import make_affine
from tumorsense.core.scan import Scan
from tumorsense.measure.registration import RegistrationError, register
from tumorsense.measure.resample import resample, share_inside


def brain(seed, greys=(300, 600)):
    """Return an ellipsoid with folds of its own."""
    z, y, x = np.ogrid[-1:1:44j, -1:1:56j, -1:1:48j]
    folds = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(44, 56, 48)), 1.5)
    pixels = np.where(folds > 0, *greys) * (x**2 + y**2 + z**2 < 0.8)
    return Scan(pixels.astype(np.float32), affine=make_affine(spacing=(3.5, 3.5, 3.5)))


def movement(degrees, shift):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    return matrix


@pytest.mark.parametrize("moved", [((4, -3, 6), (5, -7, 4)), ((0, 8, 0), (300, -200, 90))])
def test_a_moved_head_is_found_in_another_contrast(moved):
    matrix, other = movement(*moved), brain(0, greys=(900, 200))
    found = register(brain(0), replace(other, affine=matrix @ other.affine))
    points = [[20, 30, 45, 1], [80, 30, 45, 1], [20, -40, 45, 1]]
    np.testing.assert_allclose(points @ found.matrix.T, points @ matrix.T, atol=1)


def test_headers_that_are_right_are_left_alone():
    found = register(brain(0), brain(0, greys=(900, 200)))
    assert found.moved_mm == 0
    np.testing.assert_array_equal(found.matrix, np.eye(4))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (brain(1), "line up"),
        (Scan(brain(0).pixels), "geometry"),
        (replace(brain(0), pixels=brain(0).pixels[20:23]), "too little"),
        (replace(brain(0), pixels=np.zeros((40, 40, 40))), "too little"),
    ],
)
def test_what_cannot_be_aligned_is_an_error_with_its_cause(other, cause):
    with pytest.raises(RegistrationError, match=cause):
        register(brain(0), other)


def ball(affine, shape):
    places = np.moveaxis(np.indices(shape), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    return Scan(np.linalg.norm(places - [0, 0, 5], axis=-1) < 14, affine=affine)


def test_a_mask_keeps_its_place_and_volume_on_a_sheared_grid():
    source = ball(make_affine(spacing=(1, 1, 1), origin=(-20, -20, -15)), (40, 40, 40))
    affine = make_affine("coronal", (2, 1.5, 1.5), (-30, -30, 30), tilt=10)
    affine[0, 0] = 0.3
    target = ball(affine, (30, 40, 40))
    carried = resample(source.pixels, source, target)
    assert carried.sum() == pytest.approx(target.pixels.sum(), rel=0.02)
    assert (carried ^ target.pixels).sum() < 0.07 * carried.sum()
    assert set(np.unique(resample(source.pixels * np.uint8(4), source, target))) == {0, 4}
    assert share_inside(source.pixels, source, target) == 1
    away = replace(target, affine=movement((0, 0, 0), (200, 0, 0)) @ affine)
    assert share_inside(source.pixels, source, away) == 0


def test_a_thin_rim_keeps_its_volume_when_it_moves():
    affine = make_affine(spacing=(6, 1, 1), origin=(-30, -30, -30))
    radius = np.hypot(*(np.indices((10, 60, 60))[1:] - 29.5))
    rim = Scan(np.abs(radius - 8 - np.arange(10)[:, None, None] * 2) < 0.6, affine=affine)
    carried = resample(rim.pixels, rim, rim, movement((0, 0, 3), (0.5, 0.5, 2.9)))
    assert carried.sum() == pytest.approx(rim.pixels.sum(), rel=0.05)
