"""Which column of a table has which role."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tumorsense.core.errors import DataError
from tumorsense.datasets.layouts.spreadsheet import Sheet, read_sheet
from tumorsense.datasets.names import Vocabulary, is_missing, letters

_ID = "(id|identifier|no|nr|num|number|code)"
_USUAL = Vocabulary(
    "column",
    {
        "path": "(image|img|scan)?(file)?paths?|(image|img|scan|file|imagefile)(names?)?",
        "label": "(class)?labels?|class(name)?|category|diagnosis|tumor(type|class)",
        "mask": "(tumor)?(masks?|seg|segmentation)(file)?(path|name)?",
        "patient": f"(patient|subject|participant|case){_ID}?|(pat|pt|subj?|person|nhs){_ID}"
        f"|pid|(patient)?mrn|medicalrecord{_ID}|hospitalnumber",
        "source": f"(source|collection|site|cent(er|re)|institution)({_ID}|name)?|hospital(name)?",
        "sequence": "sequence",
        "split": "split|subset|set|partition",
        "region": "region",
        "mask_labels": "masklabels",
    },
)
ROLES = tuple(_USUAL.spellings)
# These have a role only in a table where no column has its usual names.
_RARER = Vocabulary(
    "column",
    {
        "label": f"dx|group|finding|pathology|histology|condition|disease|target|class{_ID}",
        "patient": "(patient|subject|participant)s?name|pseudonym",
        "source": "clinic|facility|institute|origin",
    },
)

_NAMED_AS_ID = re.compile(rf"{_ID}$|name|record|accession|study|exam|person|pat|subj|chart|hash")
_NAMED_AS_OTHER = re.compile(
    r"^(age|sex|gender|fold|index|te|tr|ti)$|^age|slice|frame|instance|width|height|size|shape|rows"
    r"|columns|year|date|time|plane|view|note|comment|grade|score|scanner|model|vendor|manufact"
    r"|label|class|finding|diagnos|sequence|series|modality|format|reviewer|reader|rater"
)
_MEASUREMENT = re.compile(r"-?\d+[.,]\d*[1-9]\d*")


class Line(NamedTuple):
    """One row of a table.

    Attributes:
        number: As a spreadsheet shows it.
        cells: By role, for the roles that have a column.
        extra: The other columns' names and cells.
    """

    number: int
    cells: dict[str, str]
    extra: tuple[tuple[str, str], ...]


def read_lines(path: Path, chosen: Mapping[str, str], required: Sequence[str]) -> list[Line]:
    """Read a table by its columns' roles, or raise a DataError that says what to name.

    Args:
        path: The table.
        chosen: By role, the column that the user has named. Empty text says that there is none.
        required: The roles that it must have.
    """
    chosen = {_role(role): name for role, name in chosen.items()}
    named = {letters(name): role for role, name in chosen.items() if name}
    sheet = read_sheet(
        path, lambda name: named.get(letters(name)) or _USUAL.find(name) or _RARER.find(name)
    )
    positions = {role: _chosen(sheet, role, name) for role, name in chosen.items()}
    for role in ROLES:
        if role not in positions:
            positions[role] = _guessed(sheet, role, set(positions.values()))
    columns = {role: at for role, at in positions.items() if at is not None}
    for role in required:
        if role not in columns:
            raise DataError(
                f"{path} has no {role} column among {_listed(sheet.header)}. "
                f"Name it with --column {role}=NAME."
            )
    rows = {
        n: row for n, row in sheet.rows.items() if any(row[at].strip() for at in columns.values())
    }
    if not rows:
        raise DataError(f"{path} has a header but no rows.")
    sheet = sheet._replace(rows=rows)
    unused = [at for at, name in enumerate(sheet.header) if at not in columns.values()]
    unused = [at for at in unused if sheet.header[at] or any(_cells(sheet, at))]
    if "patient" not in chosen and "patient" not in columns and "label" in columns:
        _ask_about_patients(sheet, unused, _cells(sheet, columns["label"]))
    return [
        Line(
            number,
            {role: row[at] for role, at in columns.items()},
            tuple((sheet.header[at], row[at]) for at in unused),
        )
        for number, row in rows.items()
    ]


def _role(text: str) -> str:
    if (role := _USUAL.find(text)) is None:
        raise DataError(f"--column: {text!r} is not a role. Use one of {', '.join(ROLES)}.")
    return role


def _chosen(sheet: Sheet, role: str, name: str) -> int | None:
    if name in sheet.header and name:
        return sheet.header.index(name)
    for at, each in enumerate(sheet.header):
        if letters(each) == letters(name) != "":
            return at
    if name.lower() in ("", "none"):
        return None
    raise DataError(
        f"--column {role}: {sheet.path} has no column {name!r}, only {_listed(sheet.header)}."
    )


def _guessed(sheet: Sheet, role: str, taken: set[int | None]) -> int | None:
    """Prefer a column that is filled, then the role's own name, its usual names and rarer ones."""
    ranks: dict[tuple[bool, int], list[int]] = defaultdict(list)
    for at, name in enumerate(sheet.header):
        fits = letters(name) == letters(role), _USUAL.find(name) == role, _RARER.find(name) == role
        if any(fits) and at not in taken:
            cells = set(_cells(sheet, at))
            if role != "region" or cells <= {""} or cells & {"whole", "core"}:  # Not a lobe.
                ranks[not any(cells), fits.index(True)].append(at)
    if not ranks:
        return None
    found = ranks[min(ranks)]
    groupings = {_grouping(_cells(sheet, at)) for at in found}
    if len(groupings if role in ("patient", "source") else found) > 1:
        raise DataError(
            f"{sheet.path}: {' and '.join(repr(sheet.header[at]) for at in found)} could each be "
            f"the {role} column. Name the right one with --column {role}=NAME."
        )
    return found[0]


def _ask_about_patients(sheet: Sheet, unused: Sequence[int], labels: Sequence[str]) -> None:
    names = [
        sheet.header[at]
        for at in unused
        if _could_name_patients(sheet.header[at], _cells(sheet, at), labels)
    ]
    if names:
        raise DataError(
            f"{sheet.path} has no patient column, but {' or '.join(map(repr, names))} could be "
            "one, and a split that ignores patients leaks. "
            f"Give --column 'patient={names[0]}' if it is, or --column patient= if none is."
        )


def _could_name_patients(name: str, cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether the values repeat, and look or behave like IDs. Unique ones change no split."""
    counts = Counter(filter(None, cells))
    if not 1 < len(counts) < counts.total() or _NAMED_AS_OTHER.search(letters(name)):
        return False
    if _NAMED_AS_ID.search(letters(name)):
        return True
    if any(map(_MEASUREMENT.fullmatch, counts)):
        return False
    if len(counts) > 2 and all(re.search(r"\d{4}|^\D+\d\d+$", value) for value in counts):
        return True
    # A patient mostly has one label, and a label has several patients.
    pairs = {(cell, label) for cell, label in zip(cells, labels, strict=True) if cell}
    return len(counts) >= max(4, 2 * len(set(labels))) and len(pairs) <= 1.25 * len(counts)


def _cells(sheet: Sheet, at: int) -> list[str]:
    return [
        "" if is_missing(row[at]) else row[at].strip().casefold() for row in sheet.rows.values()
    ]


def _grouping(cells: Sequence[str]) -> tuple[int, ...]:
    first: dict[str, int] = {}
    return tuple(first.setdefault(cell, at) for at, cell in enumerate(cells))


def _listed(header: Sequence[str]) -> str:
    return ", ".join(map(repr, list(filter(None, header))[:30]))
