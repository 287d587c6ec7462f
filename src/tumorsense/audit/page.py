"""The audit's HTML report. It shows the first of each finding, and `files.csv` has them all."""

import os
from collections import Counter
from functools import cache
from pathlib import Path

import cv2

from tumorsense.audit.findings import Entry, Findings, Picture
from tumorsense.audit.summary import SPLIT_WORDS, crossing_patients, shared_ids, summary
from tumorsense.core.errors import ReadError
from tumorsense.datasets.duplicates.thumbnails import key_slice
from tumorsense.datasets.groups import EARLIER
from tumorsense.datasets.rows import Row
from tumorsense.readers.read import read_scan
from tumorsense.writers.html import data_uri, render
from tumorsense.writers.overlay import grey_view

_THUMBNAIL = 160


def audit_page(findings: Findings) -> str:
    """Return the page."""
    files, pictures = findings.files, findings.pictures
    folder = findings.data if findings.data.is_dir() else findings.data.parent
    leaked = {file.picture: file for file in reversed(files) if file.leak == "copy"}
    given = Counter((file.row.label, file.row.split) for file in files)

    def short(text: Path | str) -> str:
        return str(text).replace(os.path.join(folder, ""), "")  # noqa: PTH118

    return render(
        "audit.html",
        name="a DICOM dataset" if any(f.row.may_be_dicom for f in files) else findings.data.name,
        summary=summary(findings),
        leaks=[_leak_pair(leaked[each], each) for each in pictures if each in leaked],
        conflicts=[_one_of_each_label(each) for each in pictures if not each.label],
        repeats=[each.files[:2] for each in pictures if each.files[1:] and each not in leaked],
        refused=[each.files[:1] for each in pictures if each.refusal],
        patients=list(crossing_patients(files).items()),
        shared=list(shared_ids(files).items()),
        faults=[file.shown(short(file.fault)) for file in files if file.fault],
        labels=sorted({label for label, _ in given}),
        splits={s: word for s, word in SPLIT_WORDS.items() if any(s == at for _, at in given)},
        given=given,
        distinct=Counter(picture.label for picture in pictures),
        clean=Counter((picture.label, picture.clean_split) for picture in pictures),
        shortcut=findings.shortcut,
        short=short,
        thumbnail=cache(_thumbnail),
    )


def _leak_pair(file: Entry, picture: Picture) -> list[Entry]:
    return [next(f for f in picture.files if f.row.split in EARLIER[file.row.split]), file]


def _one_of_each_label(picture: Picture) -> list[Entry]:
    return list({file.row.label: file for file in reversed(picture.files)}.values())


def _thumbnail(row: Row) -> str:
    try:
        grey = grey_view(key_slice(read_scan(row.read_exam())))
    except ReadError:  # It has gone since it was read, which is no reason to lose the report.
        return ""
    size = [max(1, round(side * _THUMBNAIL / max(grey.shape))) for side in grey.shape[::-1]]
    return data_uri(cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype("uint8"), "jpeg")
