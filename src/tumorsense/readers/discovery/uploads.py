"""Files that arrive as named byte streams, from the app or over HTTP."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from tumorsense.readers.discovery.group import Grouper, OnSkip
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.walk import by_folder, visible_name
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
            lists it.
    """
    with TemporaryDirectory(prefix="tumorsense-") as private:
        taken: Counter[str] = Counter()
        grouper = Grouper(on_skip)
        items: list[Item] = []
        folders: dict[str, list[File]] = {}
        for number, (given, stream) in enumerate(uploads):
            if (name := visible_name(given)) is None and "/" in given:
                continue
            file = File(Path(private, str(number)), unique(name or given or "upload", taken))
            with file.path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            top, slash, _ = file.name.partition("/")
            if slash:
                folders.setdefault(top, []).append(file)
            else:
                items.extend(grouper.named(file))
        for top, files in folders.items():
            items.extend(grouper.within(top, by_folder(files)))
        yield [*items, *grouper.loose_studies()]
