"""Measure how far `compare` can be trusted, for docs/measuring.md.

    python scripts/repeatability.py ../shared/data/volumes.csv [--model MODEL] [--masks-only]

Each contrast T1 outside `train` is moved and resampled, so any change in its volume is error. Then
each patient who has two dates is compared, by the model and by the reference masks.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import tumorsense
from tumorsense.core.scan import Scan
from tumorsense.measure.resample import moved, resample

MOST_DEGREES = MOST_MM = 5
REPEATS = 2
SMALL_ML = 5  # Below this, the error hardly follows the volume.


def movement(scan, rng):
    """Return a random turn about the scan's centre, with a shift."""
    centre = moved(np.array(scan.pixels.shape) / 2, scan.affine)
    matrix = np.eye(4)
    angles = rng.uniform(-MOST_DEGREES, MOST_DEGREES, 3)
    matrix[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    matrix[:3, 3] = centre - matrix[:3, :3] @ centre + rng.uniform(-MOST_MM, MOST_MM, 3)
    return matrix


def repeat(rows, folder, analyzer):
    rng, changes = np.random.default_rng(0), defaultdict(list)
    for row in rows:
        given = tumorsense.measure_mask(folder / row["path"], folder / row["mask"])
        scan = Scan(given.scan.pixels.astype(np.float32), affine=given.scan.affine)
        voxel_ml = given.segmentation.voxel_ml
        first = analyzer.analyze(scan).mask.sum() * voxel_ml if analyzer else None
        if first == 0:
            print(f"{row['path']}: the model outlines nothing, so it is left out")
        for _ in range(REPEATS):
            matrix = movement(scan, rng)
            mask = resample(given.mask, scan, scan, matrix)
            changes["masks, %"].append(100 * (mask.sum() / given.mask.sum() - 1))
            if first:
                again = replace(scan, pixels=resample(scan.pixels, scan, scan, matrix))
                change = analyzer.analyze(again).mask.sum() * voxel_ml - first
                if first < SMALL_ML:
                    changes[f"model under {SMALL_ML} mL, mL"].append(change)
                else:
                    changes[f"model from {SMALL_ML} mL, %"].append(100 * change / first)
    for name, each in changes.items():
        sizes, coefficient = np.abs(each), 1.96 * np.sqrt(np.mean(np.square(each)))
        print(
            f"{name}: {len(each)} repeats, median {np.median(sizes):.1f}, "
            f"largest {sizes.max():.1f}, repeatability coefficient {coefficient:.1f}"
        )


def follow(rows, folder, analyzer):
    patients = defaultdict(list)
    for row in rows:
        patients[row["patient"]].append(row)
    for patient, dates in patients.items():
        if len(dates) > 1:
            scans, masks = ([folder / row[key] for row in dates] for key in ("path", "mask"))
            reference = tumorsense.compare(*scans, masks=masks).volume_change_percent
            found = tumorsense.compare(*map(analyzer.analyze, scans)).volume_change_percent
            print(f"{patient} ({dates[0]['split']}): reference {reference}%, model {found}%")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--masks-only", action="store_true")
    options = parser.parse_args()
    with options.table.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["mask"] and row["sequence"] == "t1c"]
    analyzer = None if options.masks_only else tumorsense.Analyzer(options.model, threads=1)
    repeat([row for row in rows if row["split"] != "train"], options.table.parent, analyzer)
    if analyzer:
        follow(rows, options.table.parent, analyzer)


if __name__ == "__main__":
    main()
