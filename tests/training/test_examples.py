import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.heads import LEFT_BALL, ball_analyzer, head_scan
from tests.builders.volumes import write_volume
from tumorsense.core.labels import SEQUENCES, TUMOR_LABELS
from tumorsense.datasets.rows import Row
from tumorsense.training.examples import cuts_of
from tumorsense.training.loading import load_examples
from tumorsense.training.targets import REGIONS, map_bounds

RADIUS = np.hypot(*np.ogrid[-32:32, -32:32])
DISCS = {name: np.float32(r > RADIUS) for name, r in zip(REGIONS, (16, 10, 5), strict=True)}


def test_a_tumour_volume_without_a_mask_is_cut_where_the_starting_model_finds_it(tmp_path):
    scan = head_scan(LEFT_BALL)
    row = Row(write_volume(tmp_path / "v.nii", scan.pixels, scan.affine), "glioma")

    def load(guide):
        return load_examples([row], TUMOR_LABELS, 96, tmp_path / "slices", guide)

    examples = load(ball_analyzer())
    assert 9 <= len(examples) <= 12  # A ball of 32 mm, cut every 8 mm in three planes.
    for example in examples:
        image, masks = example.read()
        assert example.present
        assert image[masks["core"] > 0].mean() > 0.75
    assert load(None) == load(ball_analyzer(blind=lambda _: True)) == []


def test_a_slice_through_oedema_alone_is_neither_a_yes_nor_a_no():
    scan = head_scan(LEFT_BALL)
    whole = np.zeros(scan.pixels.shape, bool)
    whole[tuple(slice(2 * side // 5, 3 * side // 5) for side in whole.shape)] = True
    cuts = cuts_of(scan, {"whole": whole, "core": np.zeros_like(whole)}, True, 64)
    assert {cut.present for cut in cuts} == {None, False}


@given(st.sets(st.sampled_from(REGIONS)), st.sampled_from([*SEQUENCES, ""]))
def test_whichever_masks_are_known_the_true_regions_lie_within_the_bounds(known, sequence):
    inner, outer = map_bounds({name: DISCS[name] for name in known}, sequence, 64)
    assert (inner <= outer).all()
    for name, least, most in zip(REGIONS, inner[1:], outer[1:], strict=True):
        if known != {"enhancing"}:  # Which says too little of how far the rest reaches.
            assert (least <= DISCS[name]).all()
            assert (DISCS[name] <= most).all()
        if name in known and (name != "enhancing" or sequence == "t1c"):
            np.testing.assert_array_equal(least, most)


def test_the_outline_is_the_core_on_contrast_t1_and_the_whole_abnormality_on_flair():
    for sequence, region in (("t1c", "core"), ("flair", "whole")):
        for bound in map_bounds(DISCS, sequence, 64):
            np.testing.assert_array_equal(bound[0], DISCS[region])
