"""Saving a scan's files in an output folder, under safe names and without replacing anything."""

import hashlib
import os
import unicodedata
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.exam import ExamInfo
from tumorsense.core.files import write_whole
from tumorsense.readers.names import result_mark

_STEM_BYTES = 100  # File systems allow a name 255.


def save_files(files: Mapping[str, bytes], exam: ExamInfo, folder: Path) -> dict[str, str]:
    """Write a scan's `result_files`, and return their paths by kind: figure, mask and so on.

    A file that is already there with the same bytes is reused. If any differs, as a mask does once
    someone has corrected it, the whole set takes the next free number.
    """
    stem = output_stem(exam)
    try:
        for start in chain([stem], (f"{stem}-{number}" for number in count(2))):
            wanted = {folder / f"{start}_{end}": content for end, content in files.items()}
            missing = {path: wanted[path] for path in wanted if not os.path.lexists(path)}
            if all(_holds(path, wanted[path]) for path in wanted.keys() - missing):
                break
        for path, content in missing.items():
            write_whole(path, content)
    except OSError as error:
        raise TumorSenseError(f"Cannot write to {folder}: {error.strerror}.") from None
    ends = (end.partition("/")[0] for end in files)
    return {end.partition(".")[0]: str(folder / f"{start}_{end}") for end in ends}


def output_stem(exam: ExamInfo) -> str:
    """Return how an exam's files start: its name made harmless, and a digest of where it is.

    The digest keeps `a/1.png` and `b/1.png` apart with no list of names to hold or to share between
    workers, so a run's files are called the same however it is split, ordered or resumed. A DICOM
    study's path plays no part, since a guess at it could be tested against the digest.
    """
    place = exam.study_id if exam.is_dicom else whole_name(exam.path)
    digest = hashlib.sha256(place.encode(errors="surrogatepass")).hexdigest()
    base = Path(Path(whole_name(exam.name)).name.removesuffix(".gz")).stem
    return safe_name(base) + result_mark(digest)


def safe_name(text: str) -> str:
    """Return the letters, digits and hyphens of a text, as a short part of a file's name."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c == "-" else "_" for c in text)
    return kept.encode()[:_STEM_BYTES].decode(errors="ignore").strip("_-") or "scan"


def whole_name(name: str) -> str:
    """Spell `scans/a.png` and `/data/scans/a.png` alike, without touching the disk."""
    return os.path.abspath(name)  # noqa: PTH100


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
