"""What is timed: the user's files, or else variations on the demo's sample slice."""

import csv
import random
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from tests.builders.dicom import write_series, zip_folder
from tests.builders.volumes import make_affine, write_volume
from tumorsense.core.labels import LABELS
from tumorsense.datasets.load import load_dataset
from tumorsense.datasets.rows import Row
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.samples import sample_scans

_samples = cache(sample_scans)


class Volume(NamedTuple):
    """A volume or study, with the most ResNet-50 passes and megabytes that it should cost."""

    title: str
    path: Path
    passes: float | None = None
    megabytes: float | None = None


@dataclass
class Inputs:
    """Files in a temporary folder, each made when a part first needs it.

    Attributes:
        folder: Where they go.
        quick: Whether to use few and small ones, which only shows that everything runs.
        given_pictures: A folder to take pictures from.
        given_volumes: Volumes or studies to use.
        given_data: A labelled dataset to take rows from.
    """

    folder: Path
    quick: bool
    given_pictures: Path | None
    given_volumes: Sequence[Path]
    given_data: Path | None

    def count(self, full: int) -> int:
        return max(2, full // 200) if self.quick else full

    def pictures(self, count: int) -> list[Path]:
        """Return that many different pictures, or else all that there are, over and over."""
        return list(islice(cycle(self._pictures), count))

    def picture_folder(self, count: int) -> Path:
        folder = self.folder / f"pictures-{count}"
        if not folder.exists():
            folder.mkdir()
            for number, path in enumerate(self.pictures(count)):
                (folder / f"{number}{path.suffix}").hardlink_to(path)
        return folder

    def enlarged(self, count: int, side: int) -> list[Path]:
        paths = [self.folder / f"enlarged-{number}.jpg" for number in range(count)]
        for source, path in zip(self.pictures(count), paths, strict=True):
            Image.open(source).convert("L").resize((side, side)).save(path, quality=90)
        return paths

    def table(self, count: int, splits: Sequence[str]) -> tuple[Path, int]:
        """Return a dataset of up to `count` rows, and their number. Patients take turns."""
        rows, turns, split_of = self._rows[:count], cycle(splits), {}
        path = self.folder / f"table-{count}-{'-'.join(splits)}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["path", "label", "mask", "patient", "split"])
            for row in rows:
                if (person := row.person or row.path) not in split_of:
                    split_of[person] = next(turns)
                mask = row.mask and row.mask.absolute()
                table.writerow([row.path.absolute(), row.label, mask, row.person, split_of[person]])
        return path, len(rows)

    @cached_property
    def volumes(self) -> list[Volume]:
        if self.given_volumes:
            return [Volume(path.name, path) for path in self.given_volumes]
        small, large = ((64, 20), (96, 30)) if self.quick else ((240, 155), (512, 300))
        head, big = _head(*small), _head(*large)
        write_series(self.folder / "dicom", *head)
        sizes = [f"{side}×{side}×{slices}" for side, slices in (small, large)]
        return [
            Volume(f"{sizes[0]} .nii.gz", write_volume(self.folder / "s.nii.gz", *head), passes=25),
            Volume(
                f"{sizes[0]} DICOM zip", zip_folder(self.folder / "dicom", self.folder / "s.zip")
            ),
            Volume(f"{sizes[1]} .nii", write_volume(self.folder / "l.nii", *big), megabytes=1500),
        ]

    @cached_property
    def _pictures(self) -> list[Path]:
        if not self.given_pictures:
            return [row.path for row in self._generated]
        found = (item for item in find_items([self.given_pictures]) if item.kind == "picture")
        paths = [item.files[0].path for item in found if not item.files[0].member]
        if not paths:
            sys.exit(f"{self.given_pictures} holds no pictures.")
        chosen = random.Random(0).sample(paths, min(len(paths), self.count(1000)))
        copies = (self.folder / f"given-{n}{path.suffix}" for n, path in enumerate(chosen))
        return list(map(shutil.copyfile, chosen, copies, strict=False))

    @cached_property
    def _rows(self) -> list[Row]:
        if not self.given_data:
            return self._generated
        # `evaluate` leaves out what the model was trained on.
        rows = [row for row in load_dataset(self.given_data) if row.split != "train"]
        return random.Random(0).sample(rows, len(rows))

    @cached_property
    def _generated(self) -> list[Row]:
        with ThreadPoolExecutor() as threads:
            return list(threads.map(self._generate, range(40 if self.quick else 400)))

    def _generate(self, number: int) -> Row:
        """Write a 512 px JPEG, warped and mottled so that it is no copy of another.

        Three in four have the lesion. Their types are made up, as only time is measured.
        """
        chance = np.random.default_rng(number)

        def field(cells: int, spread: float) -> np.ndarray:
            coarse = chance.normal(0, spread, (cells, cells)).astype(np.float32)
            return cv2.resize(coarse, (512, 512), interpolation=cv2.INTER_CUBIC)

        clean, lesion = (scan.pixels.astype(np.float32) for scan in _samples())
        rows, columns = np.indices((512, 512), np.float32) * 0.42 + 20
        source = columns + field(8, 4), rows + field(8, 4)
        row = Row(self.folder / f"generated-{number}.jpg", LABELS[number % len(LABELS)])
        has_lesion = row.label != LABELS[-1]
        pixels = cv2.remap(lesion if has_lesion else clean, *source, cv2.INTER_LINEAR)
        pixels = np.abs(pixels * (0.8 + field(48, 0.06)) + field(192, 3))
        Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).save(row.path, quality=90)
        if has_lesion:
            row = replace(row, mask=row.path.with_name(f"generated-{number}_mask.png"))
            changed = cv2.remap(np.abs(lesion - clean), *source, cv2.INTER_LINEAR) > 40
            Image.fromarray(changed).save(row.mask)
        return row


def _head(side: int, slices: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a stack of the sample, which shrinks towards each end, and its affine.

    It is called axial, as that plane is read first and only the stored slices look like a head.
    """
    stack = np.zeros((slices, side, side), np.uint16)
    noise = np.random.default_rng(0).integers(0, 6, (side, side), np.uint16)
    for index, across in enumerate(np.linspace(-1, 1, slices + 2)[1:-1]):
        sample = _samples()[int(0.15 < across < 0.5)].pixels
        scale = side / len(sample) * np.sqrt(1 - across**2)
        shift = side / 2 - scale * len(sample) / 2
        place = np.array([[scale, 0, shift], [0, scale, shift]])
        stack[index] = cv2.warpAffine(sample, place, (side, side)) + np.roll(noise, 7919 * index)
    return stack, make_affine("axial", (155 / slices, 256 / side, 256 / side))
