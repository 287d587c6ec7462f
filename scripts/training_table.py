"""Arrange the reference data for the bundled model: one table, and pictures to refuse.

Usage: python scripts/training_table.py DATA OUT
"""

import csv
import re
import shutil
import sys
from pathlib import Path

# Whole kinds stay out of training, so that refusal is measured on things the model never saw.
HELD_OUT_KINDS = {
    "angiogram", "breast ultrasound", "chart or screenshot", "chest ct", "drawing", "hip x-ray",
    "histology", "leg x-ray", "microscopy", "retina", "shoulder mri",
}  # fmt: skip
# Head CT is too close to MRI to leave out whole, so two of its four origins are held out.
HELD_OUT_CT_ORIGINS = ("DICOM WG-04", "pydicom-data")
# MedPix pictures with close numbers are of one case, so every sixth thousand is held out.
HELD_OUT_EVERY = 6


def read(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def main(data: Path, out: Path) -> None:
    rows = read(data / "slices.csv") + read(data / "volumes.csv")
    for row in rows:
        row.update({column: str(data / row[column]) for column in ("path", "mask") if row[column]})
        row["region"] = "whole" if row["source"] == "lgg" else ""  # On every sequence.
    out.mkdir(parents=True, exist_ok=True)
    # No label fits the mimics. Under one that the model lacks, `evaluate` counts their answers.
    for row in read(data / "mimics.csv"):
        own = {"path": str(data / row["path"]), "label": "mimic", "source": "medpix"}
        rows.append(row | own | {"split": "test"})
    with (out / "table.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    for row in read(data / "not_brain_mri.csv"):
        held_out = row["shows"] in HELD_OUT_KINDS or (
            row["shows"] == "head ct" and row["origin"].startswith(HELD_OUT_CT_ORIGINS)
        )
        source = "medpix" if row["origin"].startswith("MedPix") else "other"
        if source == "medpix":
            held_out |= int(re.findall(r"\d+", row["path"])[-1]) // 1000 % HELD_OUT_EVERY == 0
        folder = out / ("refuse_test" if held_out else "refuse_train") / source / row["shows"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(data / row["path"], folder / Path(row["path"]).name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
