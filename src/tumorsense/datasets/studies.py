"""From a dataset's files to its studies, by the rule that `predict` follows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tumorsense.core.labels import mask_region
from tumorsense.datasets.formats import is_volume
from tumorsense.datasets.rows import Row
from tumorsense.readers.discovery.cases import cases_of
from tumorsense.readers.discovery.find import find_items

_LEADING = ("t1c", "", "t1", "flair", "t2")


def as_studies(rows: Sequence[Row]) -> list[Row]:
    """Replace the rows of a study's sequences by one, which holds them in `study`.

    Pictures and single DICOM slices stay as they are. So do rows that the dataset tells apart by
    their patient, label or split.
    """
    alike = defaultdict(list)
    for row in rows:
        if is_volume(row.path) or row.path.suffix.lower() == ".zip" or row.path.is_dir():
            alike[row.person, row.label, row.split].append(row)
    merged: dict[Row, Row] = {}
    for parts in (parts for some in alike.values() if some[1:] for parts in _studies(some)):
        parts.sort(key=_rank)
        mask = next(filter(None, (part.mask for part in parts)), None)
        merged |= dict.fromkeys(parts, replace(parts[0], mask=mask, study=tuple(parts)))
    seen: set[Row] = set()
    studies = []
    for row in rows:
        if (study := merged.get(row, row)) not in seen or not study.study:
            studies.append(study)
        seen.add(study)
    return studies


def completed(rows: Sequence[Row]) -> list[Row]:
    """Give a study's volumes one patient if they name none, and a shared mask one meaning."""
    volumes = [row for row in rows if is_volume(row.path)]
    patients = dict(_case_names(row.path for row in volumes if not row.patient))
    users = defaultdict(set)
    for row in volumes:
        users[row.mask].add(row.sequence)
    regions = {
        mask: mask_region(min(sequences, key=_LEADING.index)) or ""
        for mask, sequences in users.items()
        if mask and len(set(map(mask_region, sequences))) > 1
    }
    return [
        replace(
            row,
            patient=row.patient or patients.get(row.path, ""),
            region=row.region or (regions.get(row.mask, "") if row.mask else ""),
        )
        if is_volume(row.path)
        else row
        for row in rows
    ]


def _rank(row: Row) -> int:
    return _LEADING.index(row.sequence)


def _studies(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Yield the rows that share a study with others."""
    owners = {row.path: row for row in rows}
    for item in find_items(owners):
        paths = {file.path for file in item.files}
        held = {owners[up] for path in paths for up in (path, *path.parents) if up in owners}
        if len(held) > 1:
            yield sorted(held, key=lambda row: row.path)


def _case_names(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent].append(str(path))
    for names in folders.values():
        cases = defaultdict(list)
        for name, case in cases_of(names).items():
            cases[case].append(Path(name))
        for case, files in cases.items():
            digest = hashlib.sha256(ascii(case).encode()).hexdigest()
            yield from ((file, f"study-{digest[:10]}") for file in files if files[1:])
