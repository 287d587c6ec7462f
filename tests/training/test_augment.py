import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.phantoms import phantom
from tumorsense.training.augment.counterfactuals import mirror_half, paste_tumor
from tumorsense.training.augment.intensity import SCANNER, apply_some
from tumorsense.training.augment.markings import HANDLING, pointer
from tumorsense.training.augment.outliers import draw_outlier
from tumorsense.training.augment.planes import warp
from tumorsense.training.augment.sequences import like_t2, without_contrast
from tumorsense.training.augment.spatial import USUAL

seeds = st.integers(0, 2**16)


def planes(label, seed=0):
    return tuple(plane.astype(np.float32) / 255 for plane in phantom(label, seed))


@given(seeds)
def test_the_mask_stays_on_the_tumour_through_augmentation(seed):
    rng = np.random.default_rng(seed)
    image, mask = planes("glioma", seed)
    pose = USUAL.draw(rng, len(image), 64)
    image, mask = apply_some(rng, warp(pose, image, 64), SCANNER), warp(pose, mask, 64)
    assert image[mask > 0.9].mean() > np.median(image[20:44, 20:44])


@given(seeds)
def test_every_transform_keeps_the_shape_and_the_range_of_greys(seed):
    rng = np.random.default_rng(seed)
    image, mask = planes("meningioma", seed)
    made = [apply_some(rng, image, [(transform, 1)]) for transform, _ in SCANNER + HANDLING]
    for result in (*made, pointer(rng, image, mask), draw_outlier(rng, [], image)):
        assert (result.shape, result.dtype) == (image.shape, np.float32)
        assert 0 <= result.min() <= result.max() <= 1


@given(seeds)
def test_an_imitation_takes_the_enhancement_away_and_makes_fluid_bright(seed):
    rng = np.random.default_rng(seed)
    image, mask = planes("glioma", seed)
    image[56:62, 44:52] = 0.14  # A ventricle.
    plain = without_contrast(rng, image, mask)
    assert plain[mask > 0].mean() < 0.55 < image[mask > 0].mean()
    t2 = like_t2(rng, plain, mask)
    assert t2[58:60, 46:50].mean() > 1.3 * np.median(t2[24:72, 24:72])


def test_mirroring_removes_or_doubles_the_tumour():
    image, mask = planes("meningioma")
    healthy, none = mirror_half(image, {"core": mask}, np.eye(2, 3), keep_tumor=False)
    _, both = mirror_half(image, {"core": mask}, np.eye(2, 3), keep_tumor=True)
    assert not none["core"].any()
    assert healthy[mask > 0].mean() < 0.5
    assert both["core"].sum() == 2 * mask.sum()


def test_a_midline_tumour_is_never_mirrored_into_a_healthy_slice():
    image, mask = planes("pituitary")
    assert mirror_half(image, {"core": mask}, np.eye(2, 3), keep_tumor=False) is None


def test_a_pasted_tumour_comes_with_its_mask():
    host, rng = planes("no_tumor", 1)[0], np.random.default_rng(0)
    pasted = list(filter(None, (paste_tumor(rng, host, *planes("glioma")) for _ in range(10))))
    assert pasted
    for image, mask in pasted:
        assert (image - host)[mask > 0.9].mean() > 0.2
