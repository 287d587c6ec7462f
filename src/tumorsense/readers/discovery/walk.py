"""Listing the files of a folder or a zip, in a fixed order."""

import os
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tumorsense.core.errors import ReadError
from tumorsense.readers.discovery.items import Item, failed
from tumorsense.readers.files import File
from tumorsense.readers.limits import MAX_ZIP_BYTES, MAX_ZIP_FILES
from tumorsense.readers.names import is_hidden, is_journal, is_result, may_be_in_transit, unique

# zipfile puts no bound on what one read of a bzip2 or LZMA member unpacks.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_ENTRY_SIGNATURE = b"PK\x01\x02"
_MOST_ENTRY_BYTES = 1024  # On average: an entry is 46 bytes and a path.


def walk_folder(root: Path, seen: set[Path], hidden: bool = False) -> Iterator[File | Item]:
    """Yield each folder's files and then its subfolders', by name. Links are followed.

    Args:
        root: The folder.
        seen: Resolved paths to leave out. Each folder entered is added, which ends link loops.
        hidden: Whether to include the hidden files that may be copies in progress.

    Yields:
        Files, and an error Item for a folder that cannot be listed.
    """
    pending = [root]
    while pending:
        folder = pending.pop()
        real = real_path(folder)
        if real in seen:
            continue
        seen.add(real)
        try:
            names = sorted(os.listdir(folder))  # noqa: PTH208 (a Path is many times a name's size)
        except OSError as error:
            yield failed(str(folder), f"{folder} cannot be read: {error.strerror}.")
            continue
        subfolders = []
        has_journal = any(map(is_journal, names))
        for name in names:
            path = folder / name
            if is_result(name, has_journal) or real / name in seen:
                continue
            is_folder = path.is_dir()
            if is_hidden(name) and not (hidden and may_be_in_transit(name, is_folder)):
                continue
            if is_folder:
                subfolders.append(path)
            else:
                yield File(path, str(path))
        pending.extend(reversed(subfolders))


def real_path(path: Path) -> Path:
    """Resolve links. Unlike Path.resolve, this does not raise on a loop."""
    return Path(os.path.realpath(path))


class _Directory:
    """Counts a zip's entries as ZipFile reads their directory, before it parses any of them."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name = stream, name
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int = -1, /) -> bytes:
        if size <= MAX_ZIP_FILES * _MOST_ENTRY_BYTES:
            data = self._stream.read(size)
            if data.count(_ENTRY_SIGNATURE) <= MAX_ZIP_FILES:
                return data
        raise ReadError(f"{self._name} holds more than {MAX_ZIP_FILES:,} files. Unzip it first.")


def zip_members(archive: File) -> list[File]:
    """List a zip's files, once it is known to be within the limits. Nothing is unpacked."""
    with archive.open() as stream:
        try:
            with zipfile.ZipFile(_Directory(stream, archive.name)) as opened:
                members = [one for one in opened.infolist() if not one.filename.endswith("/")]
        except (NotImplementedError, ValueError) as error:
            raise zipfile.BadZipFile from error
    if sum(member.file_size for member in members) > MAX_ZIP_BYTES:
        limit = MAX_ZIP_BYTES // 1024**3
        raise ReadError(f"{archive.name} unpacks to more than {limit} GiB. Unzip it first.")
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise ReadError(f"{archive.name} needs a password. Unzip it first.")
    if any(member.compress_type not in _METHODS for member in members):
        raise ReadError(f"{archive.name} uses an unsupported compression. Unzip it first.")
    taken: Counter[str] = Counter()
    return by_folder(
        replace(archive, name=unique(f"{archive.name}/{name}", taken), member=member)
        for member in members
        if (name := tidy_name(_member_name(member)))
    )


def tidy_name(name: str) -> str | None:
    """Tidy a path from a zip or an upload, for display only. None if it is a system's own."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    for depth, part in enumerate(parts, 1):
        if is_hidden(part) and not may_be_in_transit(part, depth < len(parts)):
            return None
    return "/".join(parts)


def visible_name(name: str) -> str | None:
    """Do the same, but return None for any hidden file."""
    tidy = tidy_name(name)
    return None if tidy is None or any(map(is_hidden, tidy.split("/"))) else tidy


def by_folder(files: Iterable[File]) -> list[File]:
    """Sort files by name, keeping each folder's together."""
    return sorted(files, key=lambda file: os.path.split(file.name))


def _member_name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & _UTF8_NAME:
        return member.filename
    # Info-ZIP and macOS write UTF-8 without the flag that says so.
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename
