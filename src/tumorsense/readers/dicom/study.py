"""From the files of a study to the Scan of its best series."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

from pydicom import Dataset
from pydicom.uid import UID

from tumorsense.core.errors import ReadError
from tumorsense.core.privacy import redactor
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.dicom.assemble import assemble
from tumorsense.readers.dicom.describe import describe, describe_other, description, not_mri
from tumorsense.readers.dicom.frames import Frame, frames_of
from tumorsense.readers.dicom.headers import HeaderOf, malformed_as_damaged, read_header, text
from tumorsense.readers.dicom.stacks import stacks_of
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.files import File, damaged, skipped_for
from tumorsense.readers.limits import MAX_STUDY_IMAGES
from tumorsense.readers.names import base_name
from tumorsense.readers.quiet import quiet
from tumorsense.readers.series.candidates import Candidate
from tumorsense.readers.series.select import SequenceHint, read_best

_HEADERS_KEPT = 600  # Enough that a usual study is parsed once, and a huge one fits in memory.


def read_study(item: Item, series: str | int | None, hint: SequenceHint | None) -> Scan:
    """Read every header, choose a series, and decode that. The arguments are `read_item`'s."""
    header_of = lru_cache(_HEADERS_KEPT)(read_header)
    with quiet():
        found, others, errors = _survey(item, header_of)
        if errors and not found and all(one.aside for one in others):
            raise next(iter(errors.values()))
        candidates = [*_candidates(found, header_of, item.name), *others]
        if not all(one.aside for one in others):  # Such as the dose screen of a CT study.
            why = "It is a capture in a study of another modality."
            candidates = [
                replace(one, unusable=one.unusable or why) if one.aside else one
                for one in candidates
            ]
        skipped = [*(skipped_for(name, error) for name, error in errors.items()), *item.skipped]
        return _without_names(read_best(item.name, candidates, skipped, series, hint))


def _without_names(scan: Scan) -> Scan:
    """Hide the patient in the paths of skipped files, past the study's own path."""
    if not scan.skipped:
        return scan
    private = redactor(scan)

    def hidden(note: str) -> str:
        shared = os.path.commonprefix([note, scan.name])  # noqa: RUF071 (text, not a path)
        is_path = note != base_name(note)
        return shared + private(note[len(shared) :]) if is_path else note

    return replace(scan, skipped=tuple(Skipped(*map(hidden, one)) for one in scan.skipped))


def _survey(
    item: Item, header_of: HeaderOf
) -> tuple[list[list[Frame]], list[Candidate], dict[str, ReadError]]:
    """Return each series' MR images, the series that have none, and the unreadable files."""
    found: dict[tuple[str, str, str], list[Frame]] = defaultdict(list)
    others: dict[tuple[str, str | None], Candidate] = {}
    errors: dict[str, ReadError] = {}
    images = 0
    for file in item.files:
        try:
            header = header_of(file).dataset
            frames = [] if not_mri(header) else _frames(file, header)
        except ReadError as error:
            errors[file.name] = error
            continue
        if (images := images + len(frames)) > MAX_STUDY_IMAGES:
            raise ReadError(
                f"{item.name} holds more than {MAX_STUDY_IMAGES:,} images. Give one series."
            )
        if frames:
            uid = text(header, "SeriesInstanceUID")
            found[uid, text(header, "SeriesNumber"), description(header)] += frames
        else:
            other = describe_other(header)
            others.setdefault((other.label, other.unusable), other)
    # Some anonymisers give every slice a series UID of its own.
    joined: dict[tuple[str, ...], list[Frame]] = defaultdict(list)
    for key, frames in found.items():
        joined[key if frames[1:] else key[1:]] += frames
    return list(joined.values()), list(others.values()), errors


def _frames(file: File, header: Dataset) -> list[Frame]:
    kind = UID(text(header, "SOPClassUID")).name
    if "Spectroscopy" in kind:  # It has rows and columns, but no pixels.
        return []
    with malformed_as_damaged(file.name):
        frames = list(frames_of(file, header))
    if not frames and "Image Storage" in kind:
        raise damaged(file.name)
    return frames


def _candidates(found: list[list[Frame]], header_of: HeaderOf, name: str) -> Iterator[Candidate]:
    for frames in found:
        stacks = list(stacks_of(frames))
        for part, stack in enumerate(stacks, 1):
            header = header_of(stack.first.file).dataset
            load = partial(assemble, stack, header_of, name)
            yield describe(stack, header, part if stacks[1:] else None, load)
