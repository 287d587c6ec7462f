"""Recall and precision of leak finding, on the Kaggle sample and on altered copies.

Usage: python -m benchmarks.copies DATA
"""

import csv
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from tests.builders.copies import ALTERATIONS, thumbnail_from
from tumorsense.datasets.duplicates.fingerprints import fingerprint_rows, recognised
from tumorsense.datasets.duplicates.thumbnails import read_thumbnails
from tumorsense.datasets.groups import find_leaks
from tumorsense.datasets.load import load_dataset
from tumorsense.datasets.rows import Row

COPIES, OTHERS = 60, 40  # For each alteration.


def report(name: str, found: set[Row], leaked: set[Row]) -> None:
    right = len(found & leaked)
    print(f"{name}: recall {right} of {len(leaked)}, precision {right} of {len(found)}")


def kaggle_sample(data: Path) -> None:
    rows = load_dataset(root := data / "leaky_sample")
    with (data / "leaky_sample_key.csv").open(encoding="utf-8") as file:
        key = {root / line["path"]: line["picture"] for line in csv.DictReader(file)}
    seen = {key[row.path] for row in rows if row.split == "train"}
    leaked = {row for row in rows if row.split == "test" and key[row.path] in seen}
    found = set(find_leaks(rows, "test", read_thumbnails(rows)))
    report("Kaggle sample", found, leaked)
    print("  differing from the key:", *(row.path.name for row in found ^ leaked))


def altered_copies(data: Path) -> None:
    """Test files are altered copies of training slices, or altered neighbours of them."""
    rng = np.random.default_rng(2)
    given = [row for row in load_dataset(data / "slices.csv") if row.split != "test"]
    rows = [replace(given[at], patient="", split="train") for at in rng.permutation(len(given))]
    # Web pictures have copies among themselves, so none of them is sure to be unseen.
    others = [row for row in rows if row.source != "web"][: OTHERS * len(ALTERATIONS)]
    unseen = set(others)
    train = [row for row in rows if row not in unseen]
    thumbnails = dict(read_thumbnails(train))
    stored = fingerprint_rows(train, thumbnails)
    copies = train[: COPIES * len(ALTERATIONS)]
    test = {}
    for at, row in enumerate(copies + others):
        name = list(ALTERATIONS)[at % len(ALTERATIONS)]
        test[altered := replace(row, split="test")] = name
        thumbnails[altered] = thumbnail_from(
            ALTERATIONS[name](Image.fromarray(row.read_scan().pixels), rng)
        )
    leaked = set(list(test)[: len(copies)])
    print(f"{len(train):,} training slices, {len(copies):,} copies and {len(others):,} others")
    for name, found in (
        ("Altered copies", set(find_leaks([*train, *test], "test", thumbnails))),
        ("The same, from fingerprints", recognised(test, thumbnails, stored)),
    ):
        report(name, found, leaked)
        print("  missed:", dict(Counter(test[row] for row in leaked - found).most_common()))


if __name__ == "__main__":
    kaggle_sample(Path(sys.argv[1]))
    altered_copies(Path(sys.argv[1]))
