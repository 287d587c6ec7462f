"""The unit of work: whatever gets one result."""

from dataclasses import dataclass
from typing import Literal

from tumorsense.core.scan import Skipped
from tumorsense.readers.files import File


@dataclass(frozen=True, slots=True)
class Item:
    """One picture, volume or study, found but not yet decoded. It can be pickled.

    Attributes:
        name: What results call it: its path as the user gave it, unique in a run.
        kind: A `volume` with several files is one patient's sequences. An `error` cannot be read.
        files: What it is read from.
        skipped: Files beside a study's own that are not scans.
        error: For an `error`, the message that `read_item` raises.
    """

    name: str
    kind: Literal["picture", "volume", "dicom", "error"]
    files: tuple[File, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    error: str | None = None


def failed(name: str, error: object) -> Item:
    """Return an Item that stands for something unreadable, so that the rest of a run goes on."""
    return Item(name, "error", error=str(error))
