import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.builders.copies import drawn_head, saved
from tests.builders.volumes import make_affine, phantom, write_volume
from tumorsense.core.errors import ReadError
from tumorsense.datasets.rows import Row

BALL = np.hypot(*(np.mgrid[:160, :160] - [[[60]], [[90]]])) < 20


def grey(value):
    return Image.fromarray(BALL * np.uint8(value))


def palette():
    image = Image.fromarray(BALL * np.uint8(1))
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def masks_of(tmp_path, image, name="mask.png"):
    scan = saved(drawn_head(0), tmp_path / "scan.png")
    return Row(scan, "glioma", saved(image, tmp_path / name)).read_masks()


@pytest.mark.parametrize(
    ("image", "name"),
    [
        (grey(1), "ones.png"),
        (grey(2), "class code.png"),
        (grey(255), "white.png"),
        (grey(255), "lossy.jpg"),
        (grey(255).convert("RGB"), "colour.bmp"),
        (grey(255).filter(ImageFilter.GaussianBlur(0.6)), "soft.png"),
        (palette(), "palette.png"),
    ],
)
def test_any_coding_gives_the_same_tumour(tmp_path, image, name):
    np.testing.assert_equal(dict(masks_of(tmp_path, image, name)), {"core": BALL})


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (grey(255).resize((80, 160)), "is 80 × 160, but .*scan.png is 160 × 160"),
        (Image.fromarray(~BALL), "covers most of the scan"),
    ],
)
def test_a_mask_that_cannot_be_right_is_an_error(tmp_path, image, cause):
    with pytest.raises(ReadError, match=cause):
        masks_of(tmp_path, image)


def volume_row(tmp_path, labels, affine=None):
    scan = write_volume(tmp_path / "scan.nii", phantom())
    return Row(scan, "glioma", write_volume(tmp_path / "seg.nii", labels, affine))


def test_brats_oedema_is_abnormal_but_not_tumour(tmp_path):
    labels = np.zeros(phantom().shape, np.uint8)
    labels[5, 20, 10:14] = 1, 2, 2, 4
    abnormal, tumor, _ = volume_row(tmp_path, labels).read_masks().values()
    assert np.argwhere(tumor).tolist() == [[5, 20, 10], [5, 20, 13]]
    assert abnormal.sum() == 4


def test_a_flipped_mask_volume_is_an_error(tmp_path):
    labels = np.zeros(phantom().shape, np.uint8)
    with pytest.raises(ReadError, match="another position or orientation"):
        volume_row(tmp_path, labels, make_affine() @ np.diag([1, 1, -1, 1])).read_masks()
