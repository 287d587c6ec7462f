"""Finding the scans in the files, folders and zips that a user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tumorsense.readers.discovery.group import Grouper, OnSkip
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.discovery.walk import real_path, walk_folder
from tumorsense.readers.files import File

__all__ = ["Item", "find_items"]


def find_items(
    paths: Iterable[str | Path], exclude: Iterable[str | Path] = (), on_skip: OnSkip | None = None
) -> Iterator[Item]:
    """Yield each picture, volume and study once, lazily and always in the same order.

    Nothing is raised: what cannot be read becomes an Item whose `read_item` raises ReadError. So
    does a folder or zip with no scan in it. DICOM files that are named one by one, as a shell
    pattern does, are grouped into studies and come last.

    Args:
        paths: Files, folders, zips and DICOMDIR files.
        exclude: Files and folders to leave out of the walk, such as the output folder.
        on_skip: Told of each file in a folder or zip that is not a scan, unless a DICOM study
            lists it.
    """
    given: dict[Path, Path] = {}
    for path in map(Path, paths):
        if path.name.upper() == "DICOMDIR" and os.path.isfile(path):  # noqa: PTH113
            path = path.parent
        given.setdefault(_identity(path), path)
    # What is named is left out of the folders that hold it, so that it comes once.
    seen = {*given, *(real_path(Path(path)) for path in exclude)}
    holders = {above for one in given for above in one.parents} if len(given) > 1 else set()
    grouper = Grouper(on_skip)
    for identity, path in given.items():
        if os.path.isdir(path):  # noqa: PTH112
            seen.remove(identity)
            yield from grouper.within(str(path), walk_folder(path, seen), identity not in holders)
        else:
            yield from grouper.named(File(path, str(path)))
    yield from grouper.loose_studies()


def _identity(path: Path) -> Path:
    is_folder = os.path.isdir(path)  # noqa: PTH112
    return real_path(path) if is_folder else real_path(path.parent) / path.name
