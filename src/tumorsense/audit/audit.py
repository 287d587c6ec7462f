"""Running an audit: read each file, group the copies, judge each picture, and split anew."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path

from tumorsense.audit.findings import File, Findings, Picture
from tumorsense.audit.inspection import Inspection, inspect, refusal
from tumorsense.audit.shortcut import shortcut_score
from tumorsense.core.errors import DataError, ReadError
from tumorsense.core.labels import NO_TUMOR, UNTYPED
from tumorsense.core.progress import Progress, silent
from tumorsense.datasets.duplicates.copies import Duplicates, find_duplicates
from tumorsense.datasets.groups import EARLIER, groups_of, leaks_among
from tumorsense.datasets.reading import read_each
from tumorsense.datasets.rows import ALIKE, Row
from tumorsense.datasets.splits import grouped_split
from tumorsense.models.predictor import Model
from tumorsense.readers.discovery.walk import real_path

CLEAN_SHARES = {"train": 0.7, "val": 0.15, "test": 0.15}


def audit(data: Path, rows: Sequence[Row], model: Model, progress: Progress = silent) -> Findings:
    """Audit the rows of a folder or table, which is only read."""
    files = [File(row, patient=row.person) for row in rows]
    inspections = _inspect_all(files, progress)
    readable = list(inspections)
    advance = progress("Finding copies", len(readable))
    duplicates = find_duplicates([each.thumbnail for each in inspections.values()], advance)
    pictures = _pictures(inspections, duplicates)
    _mark_leaks(readable, duplicates)
    groups = dict(
        zip(readable, groups_of([file.row for file in readable], duplicates), strict=True)
    )
    _name_patients(readable, duplicates)
    _judge(pictures, model, progress)

    usable = [picture for picture in pictures if picture.label and not picture.refusal]
    labels, grouping = [each.label for each in usable], [groups[each.files[0]] for each in usable]
    parts = grouped_split(labels, grouping, CLEAN_SHARES) if usable else []
    for picture, part in zip(usable, parts, strict=True):
        picture.clean_split = part
    traits = [inspections[picture.files[0]].traits for picture in usable]
    shortcut = shortcut_score(traits, labels, grouping)
    return Findings(data, files, pictures, shortcut, model.spec.recipe == "evidence")


def absolute(data: Path) -> Path:
    """Return the path to load a dataset by, so that the audit's tables work from any folder."""
    return real_path(data) if data.is_dir() else real_path(data.parent) / data.name


def _inspect_all(files: Sequence[File], progress: Progress) -> dict[File, Inspection]:
    advance = progress("Reading", len(files))
    inspections = {}
    for file, result in zip(files, read_each((f.row for f in files), inspect), strict=True):
        if isinstance(result, ReadError):
            file.fault = str(result)
        else:
            inspections[file], file.fault = result, result.mask_fault
        advance()
    if not inspections:
        raise DataError(f"No file of the dataset can be read. {files[0].fault}")
    return inspections


def _pictures(inspections: Mapping[File, Inspection], duplicates: Duplicates) -> list[Picture]:
    def worth(file: File) -> tuple[object, ...]:
        masked = bool(file.row.mask) and not file.fault
        return inspections[file].plain, masked, bool(file.row.patient), inspections[file].size

    copies = defaultdict(list)
    for file, first in zip(inspections, duplicates.picture, strict=True):
        copies[first].append(file)
    pictures = []
    for number, files in enumerate(copies.values(), 1):
        label = _agreed({file.row.label for file in files})
        pictures.append(Picture(f"picture-{number}", sorted(files, key=worth, reverse=True), label))
        for file in files:
            file.picture = pictures[-1]
    return pictures


def _agreed(labels: set[str]) -> str:
    if len(labels) > 1 and NO_TUMOR not in labels:
        labels = labels - {UNTYPED}  # It contradicts no type.
    return next(iter(labels)) if len(labels) == 1 else ""


def _mark_leaks(files: Sequence[File], duplicates: Duplicates) -> None:
    rows = [file.row for file in files]
    for split, earlier in EARLIER.items():
        leaks = leaks_among(rows, split, duplicates.picture)
        seen = {
            cluster
            for row, cluster in zip(rows, duplicates.cluster, strict=True)
            if row.split in earlier
        }
        for file, cluster in zip(files, duplicates.cluster, strict=True):
            if file.row.split == split:
                alike = not file.row.patient and cluster in seen
                file.leak = leaks.get(file.row, "neighbour" if alike else "")


def _name_patients(files: Sequence[File], duplicates: Duplicates) -> None:
    """Give a file with no patient that of a copy, or else the name of its look-alikes."""
    named = {at: f.patient for f, at in zip(files, duplicates.picture, strict=True) if f.patient}
    taken = set(named.values())
    free = (name for number in count(1) if (name := f"{ALIKE}{number}") not in taken)
    alike: dict[int, str] = defaultdict(lambda: next(free))
    for file, picture, cluster in zip(files, *duplicates, strict=True):
        file.patient = file.patient or named.get(picture) or alike[cluster]


def _judge(pictures: Sequence[Picture], model: Model, progress: Progress) -> None:
    advance = progress("Checking that distinct pictures are brain MRI", len(pictures))
    reasons = read_each((each.files[0].row for each in pictures), partial(refusal, model=model))
    for picture, reason in zip(pictures, reasons, strict=True):
        picture.refusal = str(reason)
        advance()
