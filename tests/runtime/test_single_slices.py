import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image, ImageDraw

from tumorsense.readers.samples import sample_scans

HEALTHY, LESION = sample_scans()


def document():
    page = Image.new("L", (400, 500), 255)
    for line in range(25):
        ImageDraw.Draw(page).text(
            (30, 20 + 18 * line), f"Line {line} of a letter, not a scan. " * 2
        )
    return page


def photo(mode):
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        return Image.open(file).convert(mode)


def test_the_drawn_lesion_is_found_where_it_was_drawn(analyzer):
    analysis = analyzer.analyze(LESION)
    brighter = LESION.pixels.astype(int) - HEALTHY.pixels > 60
    assert analysis.found
    assert analysis.mask[brighter].mean() > 0.5
    assert analysis.mask.sum() < 4 * brighter.sum()
    assert analysis.heatmap.max() == 1
    assert analysis.mask.flat[analysis.heatmap.argmax()]


def test_no_tumour_has_no_hot_spot_and_no_outline(analyzer):
    analysis = analyzer.analyze(HEALTHY)
    assert analysis.label == "no_tumor"
    assert analysis.heatmap.shape == analysis.mask.shape == HEALTHY.pixels.shape
    assert not analysis.heatmap.any()
    assert not analysis.mask.any()


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.zeros((200, 200)), "blank"),
        (np.random.default_rng(0).random((256, 256)), "noise"),
        (document(), "brain MRI"),
        (photo("L"), "brain MRI"),
        (photo("RGB"), "colour"),
        (HEALTHY.pixels[::16, ::16], "too small"),
    ],
    ids=["blank", "noise", "document", "grey photo", "photo", "tiny"],
)
def test_what_is_not_brain_mri_is_refused_with_a_reason(analyzer, picture, cause):
    analysis = analyzer.analyze(picture)
    assert (analysis.status, analysis.label, analysis.probabilities) == ("refused", None, {})
    assert cause in analysis.reason


REAL = {
    "glioma": ["cheng/images/1966.jpg", "cheng/images/2481.jpg", "cheng/images/2977.jpg"],
    "meningioma": ["cheng/images/198.jpg", "cheng/images/479.jpg", "cheng/images/623.jpg"],
    "pituitary": ["cheng/images/1075.jpg", "cheng/images/1416.jpg", "cheng/images/1789.jpg"],
    "no_tumor": ["lgg/images/TCGA_DU_6404_7_flair.jpg", "lgg/images/TCGA_FG_7643_21_flair.jpg"],
}


def test_label_mask_and_heatmap_agree_on_real_slices(analyzer, data):
    right = []
    for label, paths in REAL.items():
        for path in paths:
            analysis = analyzer.analyze(data / path)
            assert analysis.mask.any() == analysis.heatmap.any() == analysis.found
            assert analysis.mask.flat[analysis.heatmap.argmax()] == analysis.found
            right.append(analysis.label == label)
    assert np.mean(right) > 0.8
