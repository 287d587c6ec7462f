"""From the files of a study to its Exam. Every header is read, and no pixel."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from pydicom import Dataset
from pydicom.uid import UID

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam, Identifiers, Series
from tumorsense.readers.dicom.describe import (
    describe,
    describe_other,
    description,
    is_screenshot,
    not_mri,
    without_scouts,
)
from tumorsense.readers.dicom.frames import Frame, frames_of
from tumorsense.readers.dicom.headers import HeaderOf, Headers, malformed_as_damaged, text
from tumorsense.readers.dicom.stacks import stacks_of
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.files import File, counted, damaged, skipped_for
from tumorsense.readers.limits import MAX_STUDY_IMAGES
from tumorsense.readers.quiet import quiet
from tumorsense.readers.series.select import ranked

_MOST_PATHS = 200


@quiet()
def dicom_exam(item: Item) -> Exam:
    """Describe each series of a study. ReadError if it has none that is readable."""
    # Under these names, no note or error from here on can hold a path.
    paths = {replace(one, name=f"DICOM file {n}"): one.name for n, one in enumerate(item.files, 1)}
    header_of = Headers()
    found, others, errors = _survey(paths, header_of)
    if errors and not found and all(one.companion for one in others):
        raise next(iter(errors.values()))
    images = [
        one for frames in found for one in describe([*stacks_of(frames)], header_of, item.study_id)
    ]
    series = ranked([*_without_captures(without_scouts(images), others), *others])
    broken = [skipped_for(f.name, error)._replace(what=paths[f]) for f, error in errors.items()]
    unread = [*broken, *item.unread]
    source = series[0].source
    return Exam(
        name=item.study_id,
        path=item.name,
        study_id=item.study_id,
        is_dicom=True,
        subject=item.subject,
        study_date=item.study_date,
        skipped=counted([*unread, *item.skipped]),
        unread=counted(unread),
        source=source,
        identifiers=Identifiers(
            text(source.header, "PatientID") if source else "",
            {one.label: one.description for one in series},
            (*unread, *item.skipped)[:_MOST_PATHS],
        ),
        series=series,
    )


def _without_captures(images: list[Series], others: list[Series]) -> list[Series]:
    """Rule out pictures of a screen, unless they are all that there is to analyse."""
    is_mr = any(one.source and text(one.source.header, "Modality") == "MR" for one in images)
    if not is_mr and not all(one.companion for one in others):  # Such as a CT's dose screen.
        why = "It is a capture in a study of another modality."
        return [replace(one, unusable=one.unusable or why, companion=True) for one in images]
    if all(one.unusable or one.on_request or is_screenshot(one) for one in images):
        return images
    why = "It is a screenshot or a document."
    return [replace(one, on_request=why) if is_screenshot(one) else one for one in images]


def _survey(
    files: Iterable[File], header_of: HeaderOf
) -> tuple[list[list[Frame]], list[Series], dict[File, ReadError]]:
    """Return each series' MR images, the series that have none, and the unreadable files."""
    found: dict[tuple[str, str, str], list[Frame]] = defaultdict(list)
    others: dict[tuple[str, str | None], Series] = {}
    errors: dict[File, ReadError] = {}
    images = 0
    for file in files:
        try:
            header = header_of(file).dataset
            frames = [] if not_mri(header) else _frames(file, header)
        except ReadError as error:
            errors[file] = error
            continue
        if (images := images + len(frames)) > MAX_STUDY_IMAGES:
            raise ReadError(f"The study has over {MAX_STUDY_IMAGES:,} images. Give one series.")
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
