import numpy as np
import pytest

from tumorsense.evaluation.overlap import Overlap, overlap

THICK = np.diag([3.0, 1, 1, 1])


def cube(start=(2, 2, 2)):
    mask = np.zeros((20, 40, 40), bool)
    mask[tuple(slice(at, at + 10) for at in start)] = True
    return mask


@pytest.mark.parametrize(("start", "mm"), [((4, 2, 2), 6), ((2, 4, 2), 2)])
def test_a_shifted_cube_is_as_far_as_its_shift_in_millimetres(start, mm):
    score = overlap(cube(), cube(start), THICK)
    assert (score.dice, score.hd95_mm) == pytest.approx((0.8, mm))
    assert (score.reference_ml, score.predicted_ml) == pytest.approx((3, 3))


def test_hd95_overlooks_a_stray_voxel_but_not_a_second_lesion():
    stray = cube()
    stray[19, 39, 39] = True
    assert overlap(cube(), stray, THICK).hd95_mm == 0
    two = cube() | cube((2, 2, 30))
    assert overlap(cube(), two, THICK).hd95_mm == overlap(two, cube(), THICK).hd95_mm == 28


def test_a_miss_scores_zero_and_has_no_distance():
    empty = cube() & False
    assert overlap(cube(), empty, np.eye(4)) == Overlap(0, None, 1, 0)
    assert overlap(empty, empty).dice is None
    assert overlap(cube(), cube()) == Overlap(1)
