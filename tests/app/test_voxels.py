import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.heads import ORDERS, restored
from tests.builders.volumes import make_affine
from tumorsense.app import voxels
from tumorsense.app.voxels import Grid
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.scan import Scan

NUMBERED = np.arange(60, dtype=np.uint8).reshape(3, 4, 5)


def unpacked(layer):
    values = np.frombuffer(layer.content, np.uint8).reshape(layer.grid["shape"][::-1])
    return values, np.array(layer.grid["affine"])


def change(indices, values):
    return np.array(indices, "<u4").tobytes() + bytes(values)


@given(st.sampled_from(ORDERS), st.sets(st.integers(0, 2)), st.integers(0, 59))
def test_a_voxel_keeps_its_place_in_the_patient_however_it_is_stored(order, flips, number):
    scan = restored(Scan(NUMBERED, affine=make_affine(tilt=20)), order, flips)
    grid, stored = Grid(scan), np.argwhere(scan.pixels == number)[0]
    values, affine = unpacked(grid.levels(scan.pixels))
    right_front_top = (scan.affine @ [*stored, 1])[:3] * [-1, -1, 1]
    shown = np.argwhere(values == number)[0][::-1]
    assert (affine.diagonal() > 0).all()
    np.testing.assert_allclose((affine @ [*shown, 1])[:3], right_front_top, atol=1e-9)
    np.testing.assert_allclose(grid.place(stored), right_front_top)
    assert grid.along_slices(range(len(scan.pixels)))[shown[grid.slice_axis]] == stored[0]

    labels = np.zeros_like(scan.pixels)
    grid.paint(labels, change(np.flatnonzero(values == number), [3]), {0, 3})
    np.testing.assert_array_equal(labels, 3 * (scan.pixels == number))


def test_a_picture_has_no_side_and_is_measured_in_pixels():
    layer = Grid(Scan(NUMBERED[0])).greys()
    assert (layer.grid["oriented"], layer.grid["unit"]) == (False, "px")
    black, white = layer.grid["window"]
    greys = black + np.frombuffer(layer.content, "<f2") * (white - black)
    np.testing.assert_allclose(greys[::-1], NUMBERED[0].ravel(), atol=0.02)


def test_a_picture_too_large_for_a_gpu_is_thinned_and_painted_in_blocks(monkeypatch):
    monkeypatch.setattr(voxels, "LONGEST_SIDE", 3)
    grid, labels = Grid(Scan(NUMBERED[0])), np.zeros((4, 5), np.uint8)
    assert unpacked(grid.levels(NUMBERED[0]))[0].tolist() == [[[19, 17, 15], [9, 7, 5]]]
    grid.paint(labels, change([0, 5], [1, 1]), {1})
    assert NUMBERED[0][labels > 0].tolist() == [0, 5, 13, 14, 18, 19]


@pytest.mark.parametrize("bad", [change([60], [1]), change([0], [2]), b"abc"])
def test_a_change_that_does_not_fit_is_refused_whole(bad):
    labels = np.zeros_like(NUMBERED)
    with pytest.raises(TumorSenseError, match="does not fit"):
        Grid(Scan(NUMBERED)).paint(labels, bad, {0, 1})
    assert not labels.any()
