import io
from dataclasses import replace

import numpy as np
from PIL import Image

from tumorsense.core.analysis import Analysis, Maps
from tumorsense.core.scan import Scan
from tumorsense.writers.files import result_files
from tumorsense.writers.overlay import OUTLINE_COLOUR

MASK = np.zeros((60, 90), bool)
MASK[10:20, 60:80] = True
SCAN = Scan(np.tile(np.arange(90, dtype=np.uint8), (60, 1)), "a.png")
MAPS = Maps(lambda: MASK.astype(np.float32), lambda: MASK)
FOUND = Analysis(SCAN, "m", "ok", "glioma", {"glioma": 1.0}, ("glioma",), maps=MAPS)


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def test_a_slice_gets_its_mask_and_a_figure_with_the_outline_in_the_last_panel():
    files = result_files(FOUND)
    assert list(files) == ["figure.png", "mask.png"]
    np.testing.assert_array_equal(decoded(files["mask.png"]), MASK * 255)
    figure = decoded(files["figure.png"]).astype(int)
    _, columns = np.nonzero(np.abs(figure - OUTLINE_COLOUR).max(axis=2) < 40)
    panel = figure.shape[1] / 3
    ends = (np.array([columns.min(), columns.max()]) - 2 * panel) / panel
    np.testing.assert_allclose(ends, [60 / 90, 80 / 90], atol=0.02)


def test_no_empty_mask_stands_in_for_an_outline_that_was_never_attempted():
    refused = Analysis(SCAN, "m", "refused", reason="It is CT.")
    assert list(result_files(refused)) == ["figure.png"]
    assert list(result_files(replace(FOUND, outlines=False))) == ["figure.png"]
