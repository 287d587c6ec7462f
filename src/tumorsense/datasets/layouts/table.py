"""A table that lists a dataset's scans."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

from tumorsense.core.errors import DataError
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.columns import Record, read_records
from tumorsense.datasets.layouts.paths import Locator
from tumorsense.datasets.names import SEQUENCE_NAMES, SPLIT_NAMES, Vocabulary, is_missing
from tumorsense.datasets.problems import raise_any
from tumorsense.datasets.rows import Row
from tumorsense.readers.mask_labels import MaskLabels

_WHOLE_NUMBER = re.compile(r"(?<=\d)[.,]0+$")  # pandas writes 12.0 in a column that has gaps.
_REGIONS = Vocabulary("region", {"whole": "whole", "core": "core"})
_mask_labels = lru_cache(MaskLabels.parse)


def table_rows(path: Path, columns: Mapping[str, str], labeller: Labeller) -> list[Row]:
    """Read a table, or raise a DataError that names the rows at fault."""
    records = read_records(path, columns, ("path", "label"))
    files = Locator(
        path.parent, (each.cells.get(role, "") for each in records for role in ("path", "mask"))
    )

    def rows_of(record: Record) -> list[Row]:
        if not record.cells["path"].strip():
            raise DataError("the path is empty.")
        if not (label := label_of(record, labeller)):
            return []
        mask = files.find(record.cells["mask"]) if given(record, "mask") else None
        return [described(record, files.find(record.cells["path"]), label, mask)]

    return gather(path, records, rows_of)


def gather(
    path: Path, records: Iterable[Record], rows_of: Callable[[Record], list[Row]]
) -> list[Row]:
    """Return the rows of every record, or raise one DataError for all those at fault."""
    rows: list[Row] = []
    problems: dict[str, list[int]] = {}
    for record in records:
        try:
            rows += rows_of(record)
        except DataError as error:
            problems.setdefault(str(error), []).append(record.number)
    raise_any(
        [
            f"{'Row' if at else f'{path}, row'} {first}"
            f"{f' and {len(more):,} more' if more else ''}: {problem}"
            for at, (problem, (first, *more)) in enumerate(problems.items())
        ]
    )
    return rows


def label_of(record: Record, labeller: Labeller) -> str:
    """Return a record's label, or empty text if it is to be left out."""
    return labeller.label(_tidied(record.cells["label"]))


def described(record: Record, path: Path, label: str, mask: Path | None) -> Row:
    """Return a scan's row, with all else that its record says."""
    split, region, values = (given(record, role) for role in ("split", "region", "mask_labels"))
    return Row(
        path=path,
        label=label,
        mask=mask,
        patient=given(record, "patient"),
        source=given(record, "source"),
        # Any other sequence is as good as not known, since no model names it.
        sequence=SEQUENCE_NAMES.find(given(record, "sequence")) or "",
        split=split and SPLIT_NAMES.require(split),
        region=region and _REGIONS.require(region),
        mask_labels=_mask_labels(values) if values else None,
        extra=record.extra,
    )


def given(record: Record, role: str) -> str:
    """Return a cell, or empty text if it has no column or no value."""
    text = _tidied(record.cells.get(role, ""))
    return "" if is_missing(text) else text


def _tidied(cell: str) -> str:
    return _WHOLE_NUMBER.sub("", normalize("NFKC", cell).replace("\u200b", "").strip())
