"""The settings of one run."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4


@dataclass(frozen=True)
class Job:
    """What to do with each scan.

    Attributes:
        model: A model folder or Hub address. The bundled model if None.
        series: Which series of a study to analyse. All that are structural if None.
        out: Where to write each scan's files. None writes nothing.
        report: Whether single slices get a case report, as volumes always do.
        dicom: Whether DICOM input gets DICOM results.
        identify: Whether the results of a DICOM study get its patient ID, path and free text.
        folder: Where relative paths start.
        run: Tells runs apart, so that a worker which outlives one loads the model afresh.
    """

    model: str | None = None
    series: str | None = None
    out: Path | None = None
    report: bool = False
    dicom: bool = False
    identify: bool = False
    folder: Path = field(default_factory=Path.cwd)
    run: UUID = field(default_factory=uuid4)
