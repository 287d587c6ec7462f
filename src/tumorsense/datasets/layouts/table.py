"""A table that lists a dataset's scans."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

from tumorsense.core.errors import DataError
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.columns import Line, read_lines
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
    lines = read_lines(path, columns, ("path", "label"))
    files = Locator(
        path.parent, (each.cells.get(role, "") for each in lines for role in ("path", "mask"))
    )

    def rows_of(line: Line) -> list[Row]:
        if not line.cells["path"].strip():
            raise DataError("the path is empty.")
        if not (label := label_of(line, labeller)):
            return []
        mask = files.find(line.cells["mask"]) if given(line, "mask") else None
        return [described(line, files.find(line.cells["path"]), label, mask)]

    return gather(path, lines, rows_of)


def gather(path: Path, lines: Iterable[Line], rows_of: Callable[[Line], list[Row]]) -> list[Row]:
    """Return the rows of every line, or raise one DataError for all those at fault."""
    rows: list[Row] = []
    problems: dict[str, list[int]] = {}
    for line in lines:
        try:
            rows += rows_of(line)
        except DataError as error:
            problems.setdefault(str(error), []).append(line.number)
    raise_any(
        [
            f"{'Row' if at else f'{path}, row'} {first}"
            f"{f' and {len(more):,} more' if more else ''}: {problem}"
            for at, (problem, (first, *more)) in enumerate(problems.items())
        ]
    )
    return rows


def label_of(line: Line, labeller: Labeller) -> str:
    """Return a line's label, or empty text if it is to be left out."""
    return labeller.label(_tidied(line.cells["label"]))


def described(line: Line, path: Path, label: str, mask: Path | None) -> Row:
    """Return a scan's row, with all else that its line says."""
    split, region, values = (given(line, role) for role in ("split", "region", "mask_labels"))
    return Row(
        path=path,
        label=label,
        mask=mask,
        patient=given(line, "patient"),
        source=given(line, "source"),
        # Any other sequence is as good as not known, since no model names it.
        sequence=SEQUENCE_NAMES.find(given(line, "sequence")) or "",
        split=split and SPLIT_NAMES.require(split),
        region=region and _REGIONS.require(region),
        mask_labels=_mask_labels(values) if values else None,
        extra=line.extra,
    )


def given(line: Line, role: str) -> str:
    """Return a cell, or empty text if it has no column or no value."""
    text = _tidied(line.cells.get(role, ""))
    return "" if is_missing(text) else text


def _tidied(cell: str) -> str:
    return _WHOLE_NUMBER.sub("", normalize("NFKC", cell).replace("\u200b", "").strip())
