"""Finding the scans in the files, folders and zips that a user names."""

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

    Nothing is raised: what cannot be read becomes an Item whose `open_exam` raises ReadError. So
    does a folder or zip with no scan in it. Files that are named one by one, as a shell pattern
    does, are grouped into studies too. A DICOM study is one Item wherever its files are.

    Args:
        paths: Files, folders, zips and DICOMDIR files.
        exclude: Files and folders to leave out of the walk, such as the output folder.
        on_skip: Told of each file in a folder or zip that is not a scan, unless a DICOM study
            counts it.
    """
    given: dict[Path, Path] = {}
    for path in map(Path, paths):
        if path.name.upper() == "DICOMDIR" and path.is_file():
            path = path.parent
        given.setdefault(_identity(path), path)
    # What is named is left out of the folders that hold it, so that it comes once.
    seen = {*given, *(real_path(Path(path)) for path in exclude)}
    holders = {above for one in given for above in one.parents} if len(given) > 1 else set()
    grouper = Grouper(on_skip)
    for identity, path in given.items():
        if path.is_dir():
            seen.remove(identity)
            files = walk_folder(path, seen, hidden=True)
            yield from grouper.within(str(path), files, identity not in holders)
        else:
            yield from grouper.named(File(path, str(path)))
    yield from grouper.finish()


def _identity(path: Path) -> Path:
    return real_path(path) if path.is_dir() else real_path(path.parent) / path.name
