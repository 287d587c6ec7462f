"""Files that arrive as named byte streams, from the app or over HTTP."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from tumorsense.readers.discovery.group import Grouper, OnSkip
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.walk import by_folder, tidy_name
from tumorsense.readers.files import File
from tumorsense.readers.names import unique


@contextmanager
def uploaded_items(
    uploads: Iterable[tuple[str, IO[bytes]]], on_skip: OnSkip | None = None
) -> Iterator[list[Item]]:
    """Give the Items in some uploads. They can be read until the block ends.

    The bytes wait in a private temporary folder, which is deleted on exit. An upload's name is
    only ever shown, never used as a path.

    Args:
        uploads: Names and streams. Names with a folder part are treated as that folder's files.
        on_skip: Told of each file in a folder or zip that is not a scan, unless a DICOM study
            counts it.
    """
    with TemporaryDirectory(prefix="tumorsense-") as private:
        files = []
        for number, (name, stream) in enumerate(uploads):
            files.append(File(Path(private, str(number)), name))
            with files[-1].path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        yield group_uploads(files, on_skip)


def group_uploads(files: Iterable[File], on_skip: OnSkip | None = None) -> list[Item]:
    """Return the Items in uploads that are already on a disk, each File under its given name.

    Loose files are grouped as a folder's are. One that is not a scan is an error only by itself.
    """
    taken: Counter[str] = Counter()
    folders: dict[str, list[File]] = defaultdict(list)
    for file in files:
        if (name := tidy_name(file.name)) is not None or "/" not in file.name:
            name = unique(name or file.name or "upload", taken)
            folders[name.partition("/")[0] if "/" in name else ""].append(replace(file, name=name))
    grouper = Grouper(on_skip, strict=taken.total() == 1)
    items = [item for file in folders.pop("", []) for item in grouper.named(file)]
    for top, inside in folders.items():
        items += grouper.within(top, by_folder(inside))
    return [*items, *grouper.finish()]
