"""What an audit found."""

from dataclasses import dataclass
from pathlib import Path

from tumorsense.audit.shortcut import Shortcut
from tumorsense.datasets.rows import Row


@dataclass(eq=False)
class Picture:
    """One distinct picture, however many files show it.

    Attributes:
        name: Its ID in the tables.
        files: Its copies, the one to keep first.
        label: What its copies agree on. Empty if they conflict.
        refusal: Why it is not brain MRI, or empty text.
        checked: Whether it was looked at for that. In a large dataset, most are not.
        clean_split: Its part of the clean table. Empty if it is left out.
    """

    name: str
    files: list[Entry]
    label: str
    refusal: str = ""
    checked: bool = False
    clean_split: str = ""

    @property
    def splits(self) -> set[str]:
        """The given splits that hold it. A file without one is trained on."""
        return {file.row.split or "train" for file in self.files}


@dataclass(eq=False)
class Entry:
    """One row of the dataset.

    Attributes:
        row: As given.
        number: Its row in `files.csv`, as a spreadsheet counts.
        picture: None if it cannot be read.
        patient: As given, or else an ID for the slices that look like one patient's.
        fault: Why the file, or its mask, cannot be read. Otherwise empty.
        leak: What it shares with an earlier split: a `copy`, its `patient`, a `neighbour` slice,
            or as a `possible` leak the patient's ID in another source. Otherwise empty.
    """

    row: Row
    number: int
    picture: Picture | None = None
    patient: str = ""
    fault: str = ""
    leak: str = ""

    def shown(self, text: str) -> str:
        """Return a text about this file for the report, unless it may name a DICOM patient."""
        return f"DICOM, row {self.number} of files.csv" if self.row.may_be_dicom else text


@dataclass(frozen=True, eq=False)
class Findings:
    """The whole audit.

    Attributes:
        data: The dataset's folder or table.
        files: In the dataset's order.
        pictures: In the order of their first files.
        shortcut: None if the dataset is too small to have a score.
        gated: Whether the model can tell brain MRI from other grey pictures.
    """

    data: Path
    files: list[Entry]
    pictures: list[Picture]
    shortcut: Shortcut | None
    gated: bool
