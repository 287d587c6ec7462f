import csv

import numpy as np
import pytest
from PIL import Image

from tests.builders.copies import ALTERATIONS, drawn_head, thumbnail_from
from tumorsense.datasets.duplicates.copies import find_duplicates
from tumorsense.datasets.duplicates.descriptors import DESCRIPTOR, ORIENTATIONS
from tumorsense.datasets.duplicates.search import nearest
from tumorsense.datasets.duplicates.thumbnails import read_thumbnails
from tumorsense.datasets.groups import find_leaks
from tumorsense.datasets.load import load_dataset


@pytest.fixture(scope="module")
def heads():
    return [thumbnail_from(drawn_head(seed)) for seed in range(12)]


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_an_altered_copy_joins_its_original_and_no_other(heads, alteration):
    copy = ALTERATIONS[alteration](drawn_head(5, 256), np.random.default_rng(1))
    thumbnails = [*heads[:5], thumbnail_from(drawn_head(5, 256)), thumbnail_from(copy)]
    assert find_duplicates(thumbnails).picture == [0, 1, 2, 3, 4, 5, 5]


def test_every_mirror_and_turn_is_a_copy():
    turned = [drawn_head(0).transpose(how) for how in Image.Transpose]
    assert set(
        find_duplicates([thumbnail_from(each) for each in (drawn_head(0), *turned)]).picture
    ) == {0}


def test_a_neighbouring_slice_is_a_relative_and_no_copy(heads):
    duplicates = find_duplicates([*heads[:3], thumbnail_from(drawn_head(1, drift=0.7))])
    assert duplicates == ([0, 1, 2, 3], [0, 1, 2, 1])


def test_many_copies_of_two_variants_become_one_picture():
    rng = np.random.default_rng(0)
    variants = drawn_head(0), ALTERATIONS["CLAHE"](drawn_head(0), rng)
    copies = [each.resize((side, side)) for each in variants for side in range(150, 162)]
    assert set(find_duplicates([thumbnail_from(each) for each in copies]).picture) == {0}


def test_unreadable_blank_and_tiny_files_have_no_kin_among_heads(heads):
    odd = [thumbnail_from(Image.new("L", (50, 50))), thumbnail_from(drawn_head(1).resize((1, 3)))]
    assert find_duplicates([None, heads[0], None, *odd]).cluster == [0, 1, 2, 3, 4]
    assert find_duplicates([None]) == ([0], [0])
    assert find_duplicates([]) == ([], [])


def test_search_finds_turned_gists_among_many_cells():
    rng = np.random.default_rng(0)
    stored = rng.standard_normal((3000, DESCRIPTOR.size), np.float32)
    queries = np.vstack(
        [DESCRIPTOR.oriented(stored[at : at + 1], at % ORIENTATIONS) for at in range(200)]
    )
    assert nearest(queries, stored, 2).stored[:, 0].tolist() == list(range(200))


def test_the_leaks_of_the_kaggle_sample_are_found(data):
    root = data / "leaky_sample"
    with (data / "leaky_sample_key.csv").open() as file:
        key = {root / row["path"]: row["picture"] for row in csv.DictReader(file)}
    rows = load_dataset(root)
    seen = {key[row.path] for row in rows if row.split == "train"}
    leaked = {row.path.name for row in rows if row.split == "test" and key[row.path] in seen}
    found = {row.path.name for row in find_leaks(rows, "test", read_thumbnails(rows))}
    # The key lacks this one, which is Tr-no_1259.jpg upside down.
    assert found == {*leaked, "Te-no_0202.jpg"}
