import json

import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.builders.copies import drawn_head, saved
from tests.builders.volumes import make_affine, phantom, write_volume
from tumorsense.core.errors import DataError, ReadError
from tumorsense.datasets.rows import Row
from tumorsense.readers.mask_labels import MaskLabels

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
    np.testing.assert_equal(masks_of(tmp_path, image, name), {"core": BALL})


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


def volume_row(tmp_path, values, name="seg.nii", affine=None, **facts):
    labels = np.zeros(phantom().shape, np.uint8)
    labels[5, 20, 10 : 10 + len(values)] = values
    scan = write_volume(tmp_path / "scan.nii", phantom())
    return Row(scan, "glioma", write_volume(tmp_path / name, labels, affine), **facts)


def marked(row):
    """Return, by region, which of the given values' places it holds, from 1."""
    return {name: (np.nonzero(mask)[2] - 9).tolist() for name, mask in row.read_masks().items()}


BRATS = {"whole": [1, 2, 3], "core": [1, 3], "enhancing": [3]}
DECATHLON = {"whole": [1, 2, 3], "core": [2, 3], "enhancing": [3]}


@pytest.mark.parametrize(
    ("values", "name", "labels", "regions"),
    [
        ((1, 2, 4), "seg.nii", None, BRATS),
        ((1, 2, 3), "seg.nii", "BraTS", BRATS),
        ((1, 2, 3), "x_regions.nii", None, BRATS),
        ((1, 2, 3, 4), "BraTS-GLI-02063-100-seg.nii", None, BRATS),
        ((1, 2), "Brats18_2013_0_1_seg.nii", None, {"whole": [1, 2], "core": [1], "enhancing": []}),
        ((1, 2, 3), "x_regions.nii", "decathlon", DECATHLON),
        ((7, 8, 9), "seg.nii", "Edema=7, 8:necrosis, 9=ET", DECATHLON),
        ((1, 2), "seg.nii", "1=tumour,2=oedema", {"whole": [1, 2], "core": [1]}),
        ((1, 2), "seg.nii", "1=cavity,2=tumor", {"core": [2]}),
        ((255,), "seg.nii", "brats", {"core": [1]}),
    ],
)
def test_values_mean_what_the_user_or_the_file_says(tmp_path, values, name, labels, regions):
    labels = labels and MaskLabels.parse(labels)
    assert marked(volume_row(tmp_path, values, name, mask_labels=labels)) == regions
    assert not labels or MaskLabels.parse(str(labels)) == labels


@pytest.mark.parametrize(
    "labels",
    [
        {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"},
        {"background": 0, "edema": 1, "non_enhancing": 2, "enhancing": 3},
        {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": [3]},
    ],
)
def test_a_dataset_json_gives_the_values_of_its_masks(tmp_path, labels):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}), "utf-8-sig")
    assert marked(volume_row(tmp_path, (1, 2, 3), "labelsTr/BRATS_001.nii")) == DECATHLON


@pytest.mark.parametrize(
    ("values", "labels", "cause"),
    [
        ((1, 2, 3), None, "holds 1, 2, 3, and datasets give these different meanings"),
        ((1, 2), None, "--labels decathlon"),
        (range(1, 9), None, "different meanings"),
        ((1, 2, 4), "decathlon", "holds 1, 2, 4, but its labels are"),
        ((1, 2, 3, 4), "brats", "both 3 and 4"),
        ((1,), "1=cavity", "No value"),
    ],
)
def test_ambiguous_values_get_a_message(tmp_path, values, labels, cause):
    with pytest.raises(ReadError, match=cause):
        volume_row(tmp_path, values, mask_labels=labels and MaskLabels.parse(labels)).read_masks()


@pytest.mark.parametrize("text", ["bratz", "1", "1=2", "1=liver", "1=core,1=edema", "no.json", ","])
def test_labels_that_say_nothing_are_refused(text):
    with pytest.raises(DataError):
        MaskLabels.parse(text)


@pytest.mark.parametrize(
    ("facts", "region"),
    [({}, "core"), ({"sequence": "t2"}, "whole"), ({"sequence": "t1", "region": "whole"}, "whole")],
)
def test_a_binary_mask_marks_one_region(tmp_path, facts, region):
    assert marked(volume_row(tmp_path, (1, 1), **facts)) == {region: [1, 2]}


def test_a_mask_on_another_grid_is_placed_by_its_geometry(tmp_path):
    shifted, far = make_affine(origin=(-56, -70, -30)), make_affine(origin=(400, -70, -30))
    assert marked(volume_row(tmp_path, (1,), affine=shifted)) == {"core": [3]}
    with pytest.raises(ReadError, match="does not overlap"):
        volume_row(tmp_path, (1,), affine=far).read_masks()
