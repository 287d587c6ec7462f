import csv

import numpy as np
import pytest
from PIL import Image

from tests.builders.copies import ALTERATIONS, drawn_head, thumbnail_from
from tumorsense.datasets.duplicates.fingerprints import fingerprint_rows, recognised
from tumorsense.datasets.duplicates.thumbnails import read_thumbnails
from tumorsense.datasets.rows import Row
from tumorsense.models.folder import BUNDLED, FINGERPRINTS

RELEASED = (
    "a5994eeda79a719cae06c619e4b8c53db4b4b9ce5cbf93b2c0343988334c7a93"
    "e2b3c4e72db13940c89cb96e59e6694c61b27c36712d8d8e43f193b1e3338924"
)


@pytest.fixture(scope="module")
def stored():
    thumbnails = {seed: thumbnail_from(drawn_head(seed)) for seed in range(20)}
    return fingerprint_rows([*thumbnails, 0, "unreadable"], thumbnails)


def test_each_distinct_picture_takes_64_bytes(stored):
    assert (stored.shape, stored.dtype) == ((20, 64), np.uint8)


def test_altered_copies_are_recognised_and_other_heads_are_not(stored):
    rng = np.random.default_rng(0)
    names = "mirrored or turned", "resized", "recompressed", "white margin", "gamma", "sharpened"
    thumbnails = {
        n: thumbnail_from(ALTERATIONS[n](drawn_head(at), rng)) for at, n in enumerate(names)
    }
    thumbnails |= {seed: thumbnail_from(drawn_head(seed)) for seed in range(20, 50)}
    thumbnails["blank"] = thumbnail_from(Image.new("L", (64, 64)))
    assert recognised(thumbnails, thumbnails, stored) == set(names)


def test_a_model_without_fingerprints_recognises_nothing():
    thumbnails = {0: thumbnail_from(drawn_head(0))}
    assert recognised(thumbnails, thumbnails, fingerprint_rows([], thumbnails)) == set()


def test_fingerprints_stay_those_that_released_models_hold():
    (now,) = fingerprint_rows([0], {0: thumbnail_from(drawn_head(0))})
    changed = np.unpackbits(now ^ np.frombuffer(bytes.fromhex(RELEASED), np.uint8)).sum()
    assert changed <= 8  # Rounding differs between processors.


def test_the_bundled_model_holds_the_fingerprints_of_its_training_pictures(data):
    with (data / "slices.csv").open() as file:
        cheng = [row for row in csv.DictReader(file) if row["source"] == "cheng"]
    trained, unseen = (
        [Row(data / row["path"], row["label"]) for row in cheng if row["split"] == split][:320:40]
        for split in ("train", "test")
    )
    thumbnails = read_thumbnails([*trained, *unseen])
    assert len(thumbnails) == 16
    assert recognised(thumbnails, thumbnails, np.load(BUNDLED / FINGERPRINTS)) == set(trained)
