from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.builders.phantoms import phantom
from tumorsense.core.labels import TUMOR_LABELS
from tumorsense.core.scan import Scan
from tumorsense.datasets.rows import Row
from tumorsense.training.examples import Example, cuts_of
from tumorsense.training.recipes import EVIDENCE
from tumorsense.training.sampling import PlainSlices, TrainingSlices, draw_weights

TYPES = TUMOR_LABELS.types


@pytest.fixture
def example(tmp_path):
    def make(label, seed, **fields):
        image, mask = phantom(label, seed)
        (cut,) = cuts_of(Scan(image), {"core": mask > 0}, label != "no_tumor", 80)
        return Example.store(Row(Path(str(seed)), label, **fields), cut, tmp_path / "slices")

    return make


def test_a_long_series_does_not_drown_a_short_one(example):
    examples = [example("glioma", 0, patient="long")] * 16 + [example("glioma", 1, patient="short")]
    assert draw_weights(examples, {})[-1] == pytest.approx(1 / 5)


def test_a_sequence_that_gives_the_type_away_teaches_little_of_it(example):
    examples = [
        example("glioma", 0, sequence="flair"),
        example("glioma", 1, sequence="t1c", source="mixed"),
        example("meningioma", 2, sequence="t1c", source="mixed"),
        example("tumor", 3, source="others"),
        example("tumor", 4),
    ]
    slices = PlainSlices(examples, TYPES, replace(EVIDENCE, other_types=("others",)))
    expected = [[0.2, 0, 0], [1, 0, 0], [0, 1, 0], [1 / 6] * 3, [0, 0, 0]]
    np.testing.assert_allclose([slices[index].types for index in range(5)], expected)


def test_an_epoch_depends_on_the_seed_alone_and_its_masks_match_its_labels(example):
    labels = TUMOR_LABELS.keys * 20
    examples = [example(label, seed, sequence="t1c") for seed, label in enumerate(labels)]
    first, again, other = (
        TrainingSlices(examples, [], TYPES, replace(EVIDENCE, size=64, seed=seed))
        for seed in (0, 0, 1)
    )
    for index in range(len(first)):
        sample = first[index]
        np.testing.assert_array_equal(sample.image, again[index].image)
        assert not np.array_equal(sample.image, other[index].image)
        inner, outer = sample.bounds
        assert inner.any() if sample.present == 1 else not sample.types.any()
        assert outer.any() or sample.present != 1
        assert not outer.any() or sample.present != 0
