import numpy as np
import pytest
from PIL import Image

from tests.builders.volumes import make_affine, write_volume
from tumorsense.readers.masks import read_mask

LABELS = np.zeros((20, 30), np.uint8)
LABELS[2:8, 3:9], LABELS[10:12, 3:9] = 1, 4
INSIDE = (LABELS > 0) * np.uint8(255)
NONE = np.zeros_like(LABELS)


def with_palette(indices, colours):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (Image.fromarray(LABELS), LABELS),
        (Image.fromarray(LABELS.astype(np.uint16)), LABELS),
        (Image.fromarray(LABELS > 0), INSIDE),
        (Image.fromarray(np.dstack([NONE, NONE, LABELS])), LABELS),
        (Image.fromarray(np.dstack([NONE, NONE, NONE, INSIDE])), INSIDE),
        (Image.fromarray(np.dstack([~NONE, NONE, NONE, INSIDE])), INSIDE),
        (with_palette(LABELS, [0, 0, 0, *[128, 0, 0] * 4]), LABELS),
        (with_palette((LABELS == 0).astype(np.uint8), [255, 255, 255, 0, 0, 0]), INSIDE),
    ],
    ids=["8", "16", "1", "blue", "black paint", "red paint", "palette", "white first"],
)
def test_a_picture_mask_keeps_its_labels(tmp_path, image, expected):
    image.save(tmp_path / "mask.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png").pixels, expected)


def test_a_volume_mask_keeps_its_labels_and_grid(tmp_path):
    mask = read_mask(write_volume(tmp_path / "a_seg.nii.gz", np.stack([LABELS] * 5)))
    np.testing.assert_array_equal(mask.pixels[2], LABELS)
    np.testing.assert_allclose(mask.affine, make_affine())
    assert mask.refusal is None


def test_a_background_of_nan_is_not_a_label(tmp_path):
    stored = np.stack([np.where(LABELS, LABELS, np.float32("nan"))] * 2)
    mask = read_mask(write_volume(tmp_path / "mask.nii", stored))
    np.testing.assert_array_equal(mask.pixels[0], LABELS)


def test_a_mask_is_not_put_right_as_a_scan_would_be(tmp_path):
    stored = np.full((128, 128), 255, np.uint8)
    stored[np.hypot(*np.mgrid[-64:64, -64:64]) < 40] = 0
    Image.fromarray(stored).save(tmp_path / "mask.png")
    mask = read_mask(tmp_path / "mask.png")
    assert mask.refusal is None
    np.testing.assert_array_equal(mask.pixels, stored)
