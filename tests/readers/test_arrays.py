import numpy as np
import pytest

from tests.builders.volumes import phantom
from tumorsense.core.errors import ReadError
from tumorsense.readers.read import read_scan

VOLUME = phantom()
GREY = (VOLUME[6] // 3).astype(np.uint8)


@pytest.mark.parametrize(
    "array",
    [
        GREY,
        GREY.astype(">i4"),
        GREY.astype(np.float16),
        GREY[..., None],
        GREY[None],
        np.dstack([GREY] * 3),
        np.dstack([*[GREY] * 3, np.full_like(GREY, 255)]),
        np.stack([GREY] * 3),
        np.stack([GREY] * 3)[None].astype(float),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_a_picture_is_taken_in_any_layout(array):
    np.testing.assert_allclose(read_scan(array).pixels, GREY, atol=0.01)


@pytest.mark.parametrize("volume", [VOLUME, VOLUME[::4], VOLUME[:2]], ids=len)
def test_three_axes_that_are_not_channels_are_a_volume_without_geometry(volume):
    scan = read_scan(volume)
    np.testing.assert_array_equal(scan.pixels, volume)
    assert scan.affine is None
    assert scan.spacing is None


def test_values_that_are_not_numbers_become_black_or_the_brightest_grey_in_a_copy():
    array = np.array([[np.nan, 2], [5, np.inf]], np.float32)
    assert read_scan(array).pixels.tolist() == [[0, 2], [5, 5]]
    assert np.isnan(array[0, 0])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros(9), r"shape \(9,\)"),
        (np.zeros((0, 9)), "shape"),
        (np.zeros((2, 9, 9, 9)), "shape"),
        (np.array([["a"]]), "real numbers"),
        (np.broadcast_to(0, (8000, 8000)), "pixels"),
        (np.broadcast_to(0, (600, 600, 600)), "voxels"),
        (np.broadcast_to(0, (30_000, 8, 8)), "slices"),
        (None, "Cannot read a scan from NoneType"),
        ("", "path is empty"),
    ],
)
def test_what_is_no_scan_gets_a_cause(source, cause):
    with pytest.raises(ReadError, match=cause):
        read_scan(source)
