"""A BIDS dataset: scans under each subject, labels in `participants.tsv`, masks as derivatives."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from tumorsense.core.errors import DataError
from tumorsense.datasets.formats import is_volume
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.cases import named_patient, named_sequence
from tumorsense.datasets.layouts.columns import Line, read_lines
from tumorsense.datasets.layouts.files import list_folder
from tumorsense.datasets.layouts.table import described, gather, given, label_of
from tumorsense.datasets.problems import raise_any
from tumorsense.datasets.rows import Row

PARTICIPANTS = "participants.tsv"

_KEY = "participant_id"
# Pipelines also write masks of the brain and its tissues, and copies in a template's space.
_NO_TUMOR_MASK = re.compile(
    r"(desc|label)-(brain|head|gm|wm|csf|ribbon)|brain_?mask|aseg|aparc|space-(mni|fs)|deface"
    r"|[fs]mriprep|f(ree|ast)surfer|mriqc",
    re.IGNORECASE,
)


def is_bids(folder: Path) -> bool:
    """Whether a folder has a list of participants, and subjects' folders beside it."""
    return (folder / PARTICIPANTS).is_file() and any(path.is_dir() for path in folder.glob("sub-*"))


def bids_rows(root: Path, columns: Mapping[str, str], labeller: Labeller) -> list[Row]:
    """Return a row for each structural volume. Participants without one are passed over."""
    table = root / PARTICIPANTS
    lines = read_lines(table, {"patient": _KEY, **columns}, ("patient", "label"))
    listing = list_folder(root)
    scans, masks = defaultdict(list), defaultdict(list)
    for path in listing.scans:
        if path.parts[0].startswith("sub-") and named_sequence(path):
            scans[_subject(path.parts[0])].append(path)
    for path in listing.masks:
        if is_volume(path) and not _NO_TUMOR_MASK.search(str(path)):
            masks[_visit(path)].append(path)

    def rows_of(line: Line) -> list[Row]:
        name = dict(line.extra).get(_KEY) or given(line, "patient")
        if (key := _subject(name)) in listed:
            raise DataError(f"{name} is listed twice.")
        listed.add(key)
        if key not in scans or not (label := label_of(line, labeller)):
            return []
        found = ((path, _mask_of(path, masks[_visit(path)])) for path in scans[key])
        return [described(line, root / path, label, mask and root / mask) for path, mask in found]

    listed: set[str] = set()
    rows = gather(table, lines, rows_of)
    raise_any(
        [f"{table} does not list {scans[key][0].parts[0]}." for key in scans if key not in listed]
    )
    if not scans:
        raise DataError(f"{root} holds no T1w, T2w or FLAIR volume under its subjects' folders.")
    return rows


def _subject(name: str) -> str:
    """People leave out the prefix, and spreadsheets the leading zeros."""
    return name.strip().casefold().removeprefix("sub-").lstrip("0")


def _visit(path: Path) -> tuple[str, str]:
    session = re.search(r"(?<![a-z])ses-([a-z0-9+]+)", str(path).casefold())
    return _subject(named_patient(path)), session[1] if session else ""


def _mask_of(scan: Path, masks: Sequence[Path]) -> Path | None:
    """Choose the mask that is named for this scan, or else the one that is named for none."""
    stem = scan.name.partition(".")[0]
    fitting = [mask for mask in masks if mask.name.startswith(stem)] or [
        mask for mask in masks if not re.search(r"_(T[12]w|FLAIR)[_.]", mask.name)
    ]
    fitting = [mask for mask in fitting if re.search("(?i)tumou?r|lesion", mask.name)] or fitting
    if len(fitting) > 1:
        raise DataError(
            f"{fitting[0]} and {fitting[1]} could each be the mask of {scan.name}. "
            "Give a table with the columns path, label and mask."
        )
    return fitting[0] if fitting else None
