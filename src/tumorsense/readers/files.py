"""A file on disk or in a zip, and its format as told by its first bytes."""

import io
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO, Literal, cast

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Skipped

Format = Literal["picture", "dicom", "nifti", "nrrd", "mha", "zip"]

HEAD_BYTES = 1024
GZIP_MAGIC = b"\x1f\x8b"

_SIGNATURES: dict[Format, bytes] = {
    "dicom": rb".{128}DICM",  # First, since the preamble may hold a TIFF header.
    "picture": rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP|BM.{13}\0\0\0",
    "nifti": rb"\x5c\x01\0\0|\0\0\x01\x5c|(\x1c\x02\0\0|\0\0\x02\x1c)n[+i]2",
    "nrrd": rb"NRRD000",
    "mha": rb"(\w+ *=[^\n]*\n){0,12}NDims *=",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_PATTERNS = {form: re.compile(pattern, re.DOTALL) for form, pattern in _SIGNATURES.items()}
# Old archives store DICOM with no preamble. It then opens with an early tag of group 2 or 8.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)", re.DOTALL)
_ZIP_ENTRY = struct.Struct("<26xHH")


@dataclass(frozen=True, slots=True)
class File:
    """Bytes to read, and what to call them.

    Attributes:
        path: The file on disk, or the zip that holds it.
        name: What messages call it.
        member: Its entry, if it is in a zip.
        content: The bytes of that file or zip, if they are in memory and `path` means nothing.
    """

    path: Path
    name: str
    member: zipfile.ZipInfo | None = None
    content: bytes | None = field(default=None, repr=False, compare=False)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open it for reading. Faults of the disk, the zip or a gzip stream become ReadError."""
        try:
            # Opening a pipe would wait for ever.
            if self.content is None and not S_ISREG(self.path.stat().st_mode):
                raise ReadError(f"{self.name} is not a regular file.")
            with (
                self.path.open("rb") if self.content is None else io.BytesIO(self.content) as stream
            ):
                yield stream if self.member is None else _open_member(stream, self.member)
        except FileNotFoundError:
            raise ReadError(f"{self.name} does not exist.") from None
        except OSError as error:
            if error.strerror:
                raise ReadError(f"{self.name} cannot be read: {error.strerror}.") from None
            raise damaged(self.name) from None
        except EOFError, struct.error, zipfile.BadZipFile, zlib.error:
            raise damaged(self.name) from None

    def head(self) -> bytes:
        """Return enough of its start for `sniff`."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)


def sniff(head: bytes) -> Format | None:
    """Name the format of a file that starts so. Extensions are too often wrong or absent."""
    if head.startswith(GZIP_MAGIC):
        try:
            inner = zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES)
        except zlib.error:
            return None
        return "nifti" if _PATTERNS["nifti"].match(inner) else None
    for form, pattern in _PATTERNS.items():
        if pattern.match(head):
            return form
    return "dicom" if _BARE_DICOM.match(head) else None


def damaged(name: str) -> ReadError:
    """Return the error for a file that starts well but cannot be decoded."""
    return ReadError(f"{name} is cut off or damaged. Copy or export it again.")


def skipped_for(name: str, error: ReadError) -> Skipped:
    """Turn the error about a file into a note on it, with the cause but not the advice."""
    cause = re.split(r"\. | \(", str(error).replace(name, "It", 1))[0]
    return Skipped(name, cause.removesuffix(".") + ".")


def counted(files: Iterable[Skipped]) -> tuple[Skipped, ...]:
    """Count files by their reason. Their names, which can be a patient's, are left out."""
    return tuple(
        Skipped("1 file", why)
        if count == 1
        else Skipped(f"{count:,} files", re.sub(r"^It\b", "Each", why))
        for why, count in Counter(one.why for one in files).items()
    )


def unrecognised(name: str, head: bytes) -> ReadError:
    """Return the error for a file that `sniff` cannot place."""
    if not head:
        return ReadError(f"{name} is empty.")
    return ReadError(
        f"{name} is not an image in a supported format "
        "(JPEG, PNG, TIFF, BMP, WebP, GIF, DICOM, NIfTI, NRRD, MHA or a zip of these)."
    )


def _open_member(archive: BinaryIO, member: zipfile.ZipInfo) -> BinaryIO:
    # ZipFile would parse the whole directory again for each member, which is quadratic.
    archive.seek(member.header_offset)
    name_and_extra = sum(_ZIP_ENTRY.unpack(archive.read(_ZIP_ENTRY.size)))
    archive.seek(name_and_extra, 1)
    return cast(BinaryIO, zipfile.ZipExtFile(archive, "r", member))
