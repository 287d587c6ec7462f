"""One labelled scan of a dataset."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.datasets.layouts import figshare
from tumorsense.datasets.masks import read_masks
from tumorsense.readers.mask_labels import MaskLabels, Masks
from tumorsense.readers.read import read_source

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

    def read_any(self) -> Scan:
        """Read the picture, volume or study, or raise ReadError. It may carry a refusal."""
        return (
            figshare.read_scan(self.path) if figshare.is_mat(self.path) else read_source(self.path)
        )

    def read_scan(self) -> Scan:
        """Do the same, but count a scan that its header rules out, such as CT, as unreadable."""
        scan = self.read_any()
        if scan.refusal:
            raise ReadError(f"{self.path}: {scan.refusal}")
        return scan

    def read_masks(self, scan: Scan | None = None) -> Masks | None:
        """Return the regions that the mask shows, by name, or raise ReadError if they do not fit.

        Args:
            scan: The result of `read_scan`, which saves reading it again.
        """
        if self.mask is None:
            return None
        region = self.region or ("whole" if self.sequence in ("t2", "flair") else "core")
        return read_masks(self.mask, scan or self.read_scan(), self.mask_labels, region)
