import numpy as np
import pytest

from tumorsense.runtime.edges import enhancing, snapped

RADIUS = np.hypot(*np.mgrid[-40:40, -40:40])
GRAIN = np.random.default_rng(0).normal(0, 3, RADIUS.shape)


def blurred(radius):
    return np.float32((radius - RADIUS) / 2)


@pytest.mark.parametrize("grey", [40, 180])
@pytest.mark.parametrize("guess", [18.5, 22])
def test_an_outline_moves_to_the_edge_of_a_bright_or_dark_lesion(grey, guess):
    mask = snapped(blurred(guess), np.where(RADIUS < 20, grey, 100) + GRAIN)
    before, after = (np.sum(each != (RADIUS < 20)) for each in (blurred(guess) > 0, mask))
    assert after < 0.6 * before


@pytest.mark.parametrize("pixels", [100 + GRAIN, np.full(RADIUS.shape, 7, np.uint8)])
def test_an_outline_stays_where_the_greys_say_nothing(pixels):
    assert snapped(blurred(20), pixels).sum() == pytest.approx((RADIUS < 20).sum(), rel=0.05)


@pytest.mark.parametrize("black", [0, -500])
def test_a_thin_rim_enhances_only_if_the_network_sees_enhancement(black):
    rim = (RADIUS > 17) & (RADIUS < 20)
    pixels = black + np.select([rim, RADIUS < 20], [160, 60], 100) + GRAIN
    greys = black, black + 20
    np.testing.assert_array_equal(enhancing(RADIUS < 20, blurred(10), pixels, greys), rim)
    assert not enhancing(RADIUS < 20, blurred(-9), pixels, greys).any()
