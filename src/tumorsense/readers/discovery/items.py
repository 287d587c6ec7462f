"""The unit of work: whatever gets one result."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal

from tumorsense.core.errors import ReadError
from tumorsense.core.privacy import study_code
from tumorsense.core.scan import Skipped
from tumorsense.readers.files import File
from tumorsense.readers.names import base_name

_HASHED_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Item:
    """One picture, volume or study, found but not yet opened. It can be pickled.

    Attributes:
        name: Its path as the user gave it, unique in a run.
        kind: A `volume` with several files is one patient's sequences. An `error` cannot be read.
        files: What it is read from.
        skipped: Files beside a study's own that are not scans.
        error: For an `error`, the message that `open_exam` raises.
        unread: Files that may belong to the study, and cannot be read.
        sidecars: The JSON files that describe its volumes.
        masks: The volumes beside its own that are named as label maps.
        study_id: Set for DICOM. `study_id_of` has it for any Item.
        subject: As `Exam.subject`. Being made here, it needs no key in a worker.
        session: As `Exam.session`.
        study_date: As `Exam.study_date`.
    """

    name: str
    kind: Literal["picture", "volume", "dicom", "error"]
    files: tuple[File, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    error: str | None = None
    unread: tuple[Skipped, ...] = ()
    sidecars: tuple[File, ...] = ()
    masks: tuple[File, ...] = ()
    study_id: str = ""
    subject: str | None = None
    session: str | None = None
    study_date: str | None = None


def failed(name: str, error: object) -> Item:
    """Return an Item that stands for something unreadable, so that the rest of a run goes on."""
    return Item(name, "error", error=str(error))


def study_id_of(item: Item) -> str:
    """Return `Exam.study_id`. Without a DICOM UID, it comes from the files' names and bytes."""
    if item.study_id:
        return item.study_id
    return study_code(*sorted(map(_digest, item.files)) or [item.name])


def iso_date(text: str) -> str | None:
    """Return the date that some text starts with as YYYY-MM-DD, if it does start with one."""
    try:
        return date.fromisoformat(text.replace("-", "")[:8]).isoformat()
    except ValueError:
        return None


def _digest(file: File) -> str:
    digest = hashlib.sha256()
    with suppress(ReadError), file.open() as stream:
        while stream.tell() < _HASHED_BYTES and (block := stream.read(1 << 20)):
            digest.update(block)
    return f"{base_name(file.name)} {digest.hexdigest()}"
