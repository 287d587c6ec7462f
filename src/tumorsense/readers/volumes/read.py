"""One volume file, in any of its formats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tumorsense.core.scan import Scan
from tumorsense.readers.files import HEAD_BYTES, File, damaged, sniff, unrecognised
from tumorsense.readers.quiet import quiet
from tumorsense.readers.volumes.mha import read_mha
from tumorsense.readers.volumes.nifti import nifti_sizes, read_nifti
from tumorsense.readers.volumes.nrrd import read_nrrd

_READERS: dict[str | None, Callable[[BinaryIO, str], Scan]] = {
    "nifti": read_nifti,
    "nrrd": read_nrrd,
    "mha": read_mha,
}


def read_volume(path: Path, name: str) -> Scan:
    """Read a volume in the file's own voxel order, whatever it holds. A mask keeps its values."""
    return read_file(File(path, name))


def read_file(file: File, channel: int | None = None) -> Scan:
    """Do the same for a File, or for one channel of a 4D NIfTI file."""
    with _opened(file) as (stream, form):
        if channel is None:
            return _READERS[form](stream, file.name)
        return read_nifti(stream, file.name, channel)


def stated_sizes(file: File) -> tuple[int, ...]:
    """Return the length of each axis of a NIfTI file, the fastest first. Nothing for others."""
    with _opened(file) as (stream, form):
        return nifti_sizes(stream, file.name) if form == "nifti" else ()


@contextmanager
def _opened(file: File) -> Iterator[tuple[BinaryIO, str | None]]:
    with file.open() as stream, quiet():
        head = stream.read(HEAD_BYTES)
        if (form := sniff(head)) not in _READERS:
            raise unrecognised(file.name, head)
        stream.seek(0)
        try:
            yield stream, form
        except ValueError, LookupError, OverflowError:
            raise damaged(file.name) from None
