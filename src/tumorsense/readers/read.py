"""From an Item, or anything else that a user hands over, to a Scan."""

import io
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.arrays import scan_from_array
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.uploads import uploaded_items
from tumorsense.readers.files import HEAD_BYTES, sniff
from tumorsense.readers.pictures import read_picture, scan_from_image
from tumorsense.readers.series.select import SequenceHint

__all__ = ["SequenceHint", "Source", "only_item", "read_item", "read_source"]

Source = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Item | Scan

_MOST_ITEMS = 1000  # Enough to tell one study among stray pictures from a collection.


def read_item(
    item: Item, series: str | int | None = None, hint: SequenceHint | None = None
) -> Scan:
    """Decode a picture, a volume, or the best series of a study.

    Args:
        item: What `find_items` or `uploaded_items` found.
        series: The number, UID or part of the description of the series to read, in place of the
            best. Pictures and lone volumes ignore it.
        hint: Gives a volume's probabilities of SEQUENCES. It is asked only when headers and
            pixels leave the choice of series open.

    Raises:
        ReadError: With a one-line cause.
    """
    if item.kind == "error":
        raise ReadError(item.error)
    if item.kind == "picture":
        with item.files[0].open() as stream:
            return read_picture(stream, item.name)
    if item.kind == "volume":
        from tumorsense.readers.volumes import read_volume_item

        return read_volume_item(item, series, hint)
    from tumorsense.readers.dicom.study import read_study

    return read_study(item, series, hint)


def read_source(
    source: Source, series: str | int | None = None, hint: SequenceHint | None = None
) -> Scan:
    """Read one scan from a path, a file's bytes, a Pillow image, an array, an Item or a Scan.

    A folder or zip must hold one study. The other arguments are those of `read_item`.
    """
    if isinstance(source, Scan):
        return source
    if isinstance(source, Item):
        return read_item(source, series, hint)
    if isinstance(source, str | os.PathLike):
        if not os.fspath(source):
            raise ReadError("The path is empty.")
        return read_item(only_item(find_items([Path(source)]), str(source)), series, hint)
    if isinstance(source, bytes | bytearray | memoryview):
        if sniff(bytes(source[:HEAD_BYTES])) == "picture":
            return read_picture(bytes(source), "bytes")
        with uploaded_items([("bytes", io.BytesIO(source))]) as items:
            return read_item(only_item(items, "bytes"), series, hint)
    if isinstance(source, Image.Image):
        return scan_from_image(source, "image")
    if hasattr(source, "__array__"):
        return scan_from_array(source, "array")
    raise ReadError(
        f"Cannot read a scan from {type(source).__name__}. "
        "Give a path, the bytes of a file, a Pillow image or an array."
    )


def only_item(found: Iterable[Item], name: str) -> Item:
    """Return the one Item, or the one study among pictures and unreadable files."""
    items = list(islice(found, _MOST_ITEMS))
    if len(items) == 1:
        return items[0]
    studies = [item for item in items if item.kind in ("dicom", "volume")]
    if len(studies) != 1 or len(items) == _MOST_ITEMS:
        complete = studies[1:] and len(items) < _MOST_ITEMS
        held = f"{len(studies)} studies" if complete else "several scans"
        raise ReadError(
            f"{name} holds {held}. Give one of them, or use `tumorsense predict` for all."
        )
    (study,) = studies
    others = [
        Skipped(item.name, item.error or "It is a picture, not part of the study.")
        for item in items
        if item is not study
    ]
    return replace(study, skipped=(*study.skipped, *others))
