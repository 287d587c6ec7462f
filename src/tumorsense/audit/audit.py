"""Running an audit: read each file, group the copies, judge each picture, and split anew."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from tumorsense.audit.findings import Entry, Findings, Picture
from tumorsense.audit.inspection import Inspection, inspect, refusal
from tumorsense.audit.screening import passes_needed, screen
from tumorsense.audit.shortcut import shortcut_score
from tumorsense.core.errors import DataError, ReadError
from tumorsense.core.labels import NO_TUMOR, UNTYPED
from tumorsense.core.progress import Progress, silent
from tumorsense.datasets.duplicates.copies import Duplicates, find_duplicates
from tumorsense.datasets.groups import EARLIER, groups_of, leaks_among, possible_leaks
from tumorsense.datasets.reading import read_each
from tumorsense.datasets.rows import ALIKE, Row
from tumorsense.datasets.splits import repaired_split
from tumorsense.models.predictor import Model
from tumorsense.readers.discovery.walk import real_path


def audit(
    data: Path,
    rows: Sequence[Row],
    model: Model,
    progress: Progress = silent,
    check_all: bool = False,
) -> Findings:
    """Audit the rows of a folder or table, which is only read.

    With `check_all`, the model sees every distinct picture, however many there are.
    """
    files = [Entry(row, number, patient=row.person) for number, row in enumerate(rows, 2)]
    inspections = _inspect_all(files, progress)
    readable = list(inspections)
    advance = progress("Finding copies", len(readable))
    duplicates = find_duplicates([each.thumbnail for each in inspections.values()], advance)
    pictures = _pictures(inspections, duplicates)
    _mark_leaks(readable, duplicates)
    groups = dict(zip(readable, groups_of([f.row for f in readable], duplicates), strict=True))
    _name_patients(readable, duplicates)
    _judge(pictures, inspections, model, progress, check_all)

    usable = [picture for picture in pictures if picture.label and not picture.refusal]
    best = [picture.files[0] for picture in usable]
    labels, grouping = [picture.label for picture in usable], [groups[file] for file in best]
    parts = repaired_split(labels, grouping, [each.splits for each in usable]) if usable else []
    for picture, part in zip(usable, parts, strict=True):
        picture.clean_split = part
    traits = [(file.row.path, inspections[file].traits) for file in best]
    shortcut = shortcut_score(traits, labels, grouping)
    return Findings(data, files, pictures, shortcut, model.gives("gate"))


def absolute(data: Path) -> Path:
    """Return the path to load a dataset by, so that the audit's tables work from any folder."""
    return real_path(data) if data.is_dir() else real_path(data.parent) / data.name


def _inspect_all(files: Sequence[Entry], progress: Progress) -> dict[Entry, Inspection]:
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


def _pictures(inspections: Mapping[Entry, Inspection], duplicates: Duplicates) -> list[Picture]:
    def worth(file: Entry) -> tuple[object, ...]:
        masked = bool(file.row.mask) and not file.fault
        return not inspections[file].refusal, masked, bool(file.row.patient), inspections[file].size

    # Another sequence of the same slice can pass for a copy, and is worth keeping.
    sequences: dict[int, set[str]] = defaultdict(set)
    for file, first in zip(inspections, duplicates.picture, strict=True):
        sequences[first] |= {file.row.sequence} - {""}
    copies = defaultdict(list)
    for (file, seen), first in zip(inspections.items(), duplicates.picture, strict=True):
        copies[first, seen.volume, file.row.sequence if len(sequences[first]) > 1 else ""].append(
            file
        )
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


def _mark_leaks(files: Sequence[Entry], duplicates: Duplicates) -> None:
    rows = [file.row for file in files]
    for split, earlier in EARLIER.items():
        leaks = leaks_among(rows, split, duplicates.picture)
        possible = possible_leaks(rows, split)
        seen = {
            cluster
            for row, cluster in zip(rows, duplicates.cluster, strict=True)
            if row.split in earlier
        }
        for file, cluster in zip(files, duplicates.cluster, strict=True):
            if file.row.split == split:
                alike = not file.row.patient and cluster in seen
                weaker = "possible" if file.row in possible else "neighbour" if alike else ""
                file.leak = leaks.get(file.row, weaker)


def _name_patients(files: Sequence[Entry], duplicates: Duplicates) -> None:
    """Give a file with no patient that of a copy, or else the name of its look-alikes."""
    named = {at: f.patient for f, at in zip(files, duplicates.picture, strict=True) if f.patient}
    taken = set(named.values())
    free = (name for number in count(1) if (name := f"{ALIKE}{number}") not in taken)
    alike: dict[int, str] = defaultdict(lambda: next(free))
    for file, picture, cluster in zip(files, *duplicates, strict=True):
        file.patient = file.patient or named.get(picture) or alike[cluster]


def _judge(
    pictures: Sequence[Picture],
    inspections: Mapping[Entry, Inspection],
    model: Model,
    progress: Progress,
    check_all: bool,
) -> None:
    for picture in pictures:
        picture.refusal = inspections[picture.files[0]].refusal
        picture.checked = bool(picture.refusal)
    plain = [picture for picture in pictures if not picture.refusal]
    passes = len(plain) if check_all else passes_needed(len(plain))
    advance = progress("Checking that pictures are brain MRI", passes)

    def accepts(chosen: list[int]) -> Iterator[bool]:
        reasons = read_each(chosen, lambda at: refusal(plain[at].files[0].row, model))
        for at, reason in zip(chosen, reasons, strict=True):
            plain[at].refusal, plain[at].checked = str(reason), True
            if not reason or passes == len(plain):
                advance()
            yield not reason

    screen([inspections[each.files[0]].thumbnail.head for each in plain], passes, accepts)
