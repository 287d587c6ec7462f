import numpy as np
import pytest
from PIL import ImageFilter

from tests.builders.copies import drawn_head, thumbnail_from
from tumorsense.audit.screening import passes_needed, screen


@pytest.fixture(scope="module")
def heads():
    """Ninety heads, then a crowd of smooth ones, as CT is, then one of noise."""
    pictures = [drawn_head(seed, 96) for seed in range(110)]
    pictures[90:] = [each.filter(ImageFilter.MedianFilter(9)) for each in pictures[90:]]
    noise = np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8)
    return [*(thumbnail_from(each).head for each in pictures), noise]


def offered(heads, passes, is_mri):
    seen = []

    def accepts(chosen):
        seen.extend(chosen)
        return map(is_mri, chosen)

    screen(heads, passes, accepts)
    return seen


def test_a_few_passes_find_lone_and_crowded_strangers(heads):
    seen = offered(heads, 20, lambda at: at < 90)
    assert set(seen) >= set(range(90, 111))
    assert len(seen) == len(set(seen)) == 21 + 20


def test_every_picture_is_offered_once_if_none_passes_or_the_set_is_small(heads):
    assert sorted(offered(heads, 20, lambda at: False)) == list(range(111))
    assert offered(heads, passes_needed(len(heads)), lambda at: True) == list(range(111))
