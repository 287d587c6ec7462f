"""The audit's two CSV tables. Paths are absolute, so the tables work from any folder."""

from collections.abc import Iterator

from tumorsense.audit.findings import Entry, Findings, Picture
from tumorsense.datasets.names import letters
from tumorsense.writers.tables import csv_line

_ALWAYS = ("path", "label", "mask", "patient", "source", "sequence", "split")
_IF_USED = ("region", "mask_labels")


def files_table(findings: Findings) -> str:
    """Return one row for each file, with what was found about it."""
    header = ("path", "label", "split", "picture", "patient", "leak", "clean_split", "problem")
    return "".join(map(csv_line, (header, *map(_file_cells, findings.files))))


def clean_table(findings: Findings) -> str:
    """Return one row for each usable picture, in the form that `load_dataset` reads."""
    rows = [_clean_cells(picture) for picture in findings.pictures if picture.clean_split]
    header = [*_ALWAYS, *(name for name in _IF_USED if any(row[name] for row, _ in rows))]
    # A column that was passed over must not take the role that it is named for.
    taken = set(map(letters, header))
    others = [name for name, _ in findings.files[0].row.extra]
    others = [f"given {name}" if letters(name) in taken else name for name in others]
    lines = [[*(row[name] for name in header), *extra] for row, extra in rows]
    return "".join(map(csv_line, [header + others, *lines]))


def _file_cells(file: Entry) -> tuple[str, ...]:
    row, picture = file.row, file.picture
    name, part = (picture.name, picture.clean_split) if picture else ("", "")
    problem = " ".join(filter(None, _problems(file)))
    return str(row.path), row.label, row.split, name, file.patient, file.leak, part, problem


def _problems(file: Entry) -> Iterator[str]:
    yield file.fault
    if file.picture:
        yield file.picture.refusal
        yield "" if file.picture.label else "Its copies have conflicting labels."


def _clean_cells(picture: Picture) -> tuple[dict[str, str], list[str]]:
    """Return a picture's cells by role, and those of the dataset's other columns."""
    best = picture.files[0]
    row = best.row
    cells = {
        "path": str(row.path),
        "label": picture.label,
        "mask": "" if best.fault else str(row.mask or ""),
        "patient": row.patient or best.patient,
        "source": row.source,
        "sequence": next(filter(None, (file.row.sequence for file in picture.files)), ""),
        "split": picture.clean_split,
        "region": row.region,
        "mask_labels": str(row.mask_labels or ""),
    }
    return cells, [cell for _, cell in row.extra]
