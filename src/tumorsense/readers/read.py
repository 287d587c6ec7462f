"""The one way from an Item, or anything else that a user hands over, to an Exam."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam, Series
from tumorsense.core.privacy import study_code
from tumorsense.core.scan import Scan, Skipped
from tumorsense.readers.arrays import scan_from_array
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.items import Item, study_id_of
from tumorsense.readers.discovery.uploads import group_uploads
from tumorsense.readers.files import File
from tumorsense.readers.names import base_name
from tumorsense.readers.pictures import read_picture, scan_from_image
from tumorsense.readers.series.main import read_main
from tumorsense.readers.series.select import select

__all__ = ["Source", "only_item", "open_exam", "read_main", "read_scan", "study_id_of"]

Source = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Item | Scan | Exam

_MOST_ITEMS = 1000  # Enough to tell one study among stray pictures from a collection.
_PICTURE = "It is a picture, not part of the study."


def open_exam(source: Source, series: str | int | None = None) -> Exam:
    """Read the headers of one picture, volume or study.

    Args:
        source: A path, a file's bytes, a Pillow image, an array, an Item, a Scan or an Exam. A
            folder or zip must hold one study.
        series: The number, UID, sequence or part of the description of the series to read, in
            place of all that are structural. Pictures and arrays ignore it.

    Raises:
        ReadError: With a one-line cause.
    """
    if isinstance(source, Exam):
        return source if series is None or not source.series[0].keys else select(source, series)
    if isinstance(source, Item):
        return _open_item(source, series)
    if isinstance(source, str | os.PathLike):
        if not os.fspath(source):
            raise ReadError("The path is empty.")
        return _open_item(only_item(find_items([Path(source)]), str(source)), series)
    if isinstance(source, bytes | bytearray | memoryview):
        file = File(Path(), "bytes", content=bytes(source))
        return _open_item(only_item(group_uploads([file]), file.name), series)
    if isinstance(source, Scan):
        return _decoded(source)
    if isinstance(source, Image.Image):
        return _decoded(scan_from_image(source, "image"))
    if hasattr(source, "__array__"):
        return _decoded(scan_from_array(source, "array"))
    raise ReadError(
        f"Cannot read a scan from {type(source).__name__}. "
        "Give a path, the bytes of a file, a Pillow image or an array."
    )


def read_scan(source: Source, series: str | int | None = None) -> Scan:
    """Decode the best series of a source. One that its headers refuse is a ReadError here."""
    return read_main(open_exam(source, series))[1]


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
        Skipped(item.name, "It cannot be read." if item.error else _PICTURE)
        for item in items
        if item is not study and not any(one.what.startswith(item.name) for one in study.unread)
    ]
    return replace(study, skipped=(*study.skipped, *others))


def _open_item(item: Item, series: str | int | None) -> Exam:
    if item.kind == "error":
        raise ReadError(item.error)
    if item.kind == "picture":
        only = Series(base_name(item.name), partial(_read_picture, item.files[0]))
        study_id = study_id_of(item)
        return select(Exam(name=item.name, path=item.name, study_id=study_id, series=(only,)))
    if item.kind == "volume":
        from tumorsense.readers.exams.volumes import volume_exam

        return select(volume_exam(item, study_id_of(item)), series)
    from tumorsense.readers.exams.dicom import dicom_exam

    return select(dicom_exam(item), series)


def _read_picture(file: File) -> Scan:
    with file.open() as stream:
        return read_picture(stream, file.name)


def _decoded(scan: Scan) -> Exam:
    """Make an exam of one from pixels that are already in memory."""
    digest = hashlib.sha256(np.ascontiguousarray(scan.pixels).data).hexdigest()
    source = next(filter(None, scan.dicom), None)
    exam = Exam(
        name=scan.name,
        path=scan.name,
        study_id=study_code(digest),
        is_dicom=source is not None,
        source=source,
        series=(Series(base_name(scan.name), partial(replace, scan)),),
    )
    return select(exam)
