"""One labelled scan of a dataset."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam, Series
from tumorsense.core.labels import REGIONS, SEQUENCES, mask_region
from tumorsense.core.scan import Scan
from tumorsense.datasets import figshare
from tumorsense.datasets.formats import DICOM_SUFFIXES, is_volume
from tumorsense.datasets.masks import read_masks
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.mask_labels import MaskLabels, Masks
from tumorsense.readers.names import claims_to_be_scan
from tumorsense.readers.read import only_item, open_exam, read_main, read_scan

ALIKE = "alike-"
"""Starts the ID that the audit gives to look-alike slices whose patient is not known."""

_RUNNING_NUMBER = re.compile(r"(p|pt|pat|patient|s|sub|subj|subject|case)?[-_ ]?\d{1,4}", re.I)


@dataclass(frozen=True)
class Row:
    """A scan, its label, and whatever else the dataset knows. Unknown text is empty.

    Attributes:
        label: Any name. Those of the bundled model have its spelling.
        region: What the mask marks if it is binary: `whole` or `core`. By default, what an
            outline means on the row's sequence.
        mask_labels: What the mask's values mean, if the user has said.
        extra: The table's other columns, by name.
        study: For a study whose sequences are several files, the rows of those files.
    """

    path: Path
    label: str
    mask: Path | None = None
    patient: str = ""
    source: str = ""
    sequence: str = ""
    split: str = ""
    region: str = ""
    mask_labels: MaskLabels | None = None
    extra: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    study: tuple[Row, ...] = ()

    @property
    def person(self) -> str:
        """The patient, told apart by source if the ID is one that any collection hands out."""
        if self.source and _RUNNING_NUMBER.fullmatch(self.patient):
            return f"{self.patient} ({self.source})"
        return self.patient

    @property
    def identified(self) -> bool:
        """Whether the patient is truly known, so that their other scans can be found."""
        return bool(self.patient) and not self.patient.startswith(ALIKE)

    @property
    def may_be_dicom(self) -> bool:
        """Whether it is named as no other format is. Its path may then hold the patient's name."""
        if self.path.suffix.lower() in (*DICOM_SUFFIXES, ".zip"):
            return True
        return not (claims_to_be_scan(self.path.name) or figshare.is_mat(self.path))

    def read_exam(self) -> Exam:
        """Open the picture, volume or study as `predict` would, or raise ReadError."""
        if self.study:
            found = find_items(part.path for part in self.study)
            return open_exam(only_item(found, str(self.path)))
        return open_exam(figshare.read_scan(self.path) if figshare.is_mat(self.path) else self.path)

    def read_scan(self) -> Scan:
        """Decode the best series. What cannot be MRI, such as CT, is a ReadError here."""
        return self._usable(read_scan(self.read_exam()))

    def read_scans(self) -> Iterator[tuple[str, Scan]]:
        """Yield each channel of a 4D file, or else the best series, with its sequence if known."""
        exam = self.read_exam()
        if is_volume(self.path) and exam.structural[1:]:
            for series in exam.structural:
                yield _sequence(series), self._usable(series.read())
        else:
            series, scan = read_main(exam)
            # A sidecar can tell of a contrast agent where the name only says T1.
            stated = "" if (self.sequence, series.sequence) == ("t1", "t1c") else self.sequence
            yield stated or _sequence(series), self._usable(scan)

    def read_masks(self, scan: Scan | None = None) -> Masks | None:
        """Return the regions that the masks show, by name, or raise ReadError if they do not fit.

        Args:
            scan: The grid to put them on, which can be any series of the study. By default, that
                of `read_scan`.
        """
        if self.mask is None:
            return None
        scan = scan or self.read_scan()
        masks: Masks = {}
        for path, row in {row.mask: row for row in self.study or (self,) if row.mask}.items():
            if not masks.keys() >= {region.name for region in REGIONS}:
                region = row.region or mask_region(row.sequence) or "core"
                masks = read_masks(path, scan, row.mask_labels, region) | masks
        return masks

    def _usable(self, scan: Scan) -> Scan:
        if scan.refusal:
            raise ReadError(f"{self.path}: {scan.refusal}")
        return scan


def _sequence(series: Series) -> str:
    return next((name for name in SEQUENCES if name == series.sequence), "")
