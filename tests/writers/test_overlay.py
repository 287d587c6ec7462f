import numpy as np

from tumorsense.writers.overlay import COLOUR_MAP, draw_panels, grey_view, with_heatmap


def test_only_evidence_is_coloured_and_the_strongest_is_yellow():
    grey, heatmap = np.full((8, 8), 100, np.uint8), np.zeros((8, 8), np.float32)
    heatmap[2, 5] = 1
    picture = with_heatmap(grey, heatmap, opacity=1)
    red, green, blue = picture[2, 5]
    assert min(red, green) > 240 > blue
    np.testing.assert_allclose(picture[2, 5], COLOUR_MAP[255], atol=1)
    assert (picture[heatmap == 0] == 100).all()


def test_one_hot_pixel_does_not_darken_the_scan():
    pixels = np.tile(np.arange(100, dtype=np.uint16), (100, 1))
    pixels[0, 0] = 60_000
    assert grey_view(pixels)[50, [0, 99]].tolist() == [0, 255]


def test_panels_are_in_true_proportion_and_a_speck_stays_outlined():
    pixels, mask = np.zeros((1000, 1000), np.float32), np.zeros((1000, 1000), bool)
    mask[500:502, 500:502] = True
    panels = draw_panels(pixels, pixels, mask, spacing=(2, 1), side=200)
    assert {panel.shape for panel in panels} == {(200, 100, 3)}
    assert panels.outline[99:102, 49:52].any()
