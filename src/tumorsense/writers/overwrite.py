"""A page with its tables, written without replacing anything of the user's.

The page ends with a checksum of each file, which tells them from edited or unrelated ones.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.files import replacing
from tumorsense.readers.discovery.walk import real_path

REPORT = "report.html"

_CHECKSUMS = re.compile(rb"<!-- checksums (\w+): ([0-9a-f ]+) -->\n\Z")


def check_report(out: Path, kind: str, tables: Iterable[str], data: Path) -> None:
    """Raise if writing here would replace more than an untouched report of the same kind."""
    paths = [out / name for name in (REPORT, *tables)]
    if real_path(data) in (real_path(path) for path in paths if os.path.lexists(path)):
        raise TumorSenseError(f"The {kind} would replace {data} itself. Choose another --out.")
    if path := foreign_file(kind, paths):
        raise TumorSenseError(
            f"{path} is not as an earlier {kind} left it. Move it, or choose another --out."
        )


def write_report(out: Path, kind: str, page: str, tables: Mapping[str, str], data: Path) -> None:
    """Write the page as REPORT, and each table under its name. `data` is what they describe."""
    check_report(out, kind, tables, data)
    write_together(kind, {out / name: text for name, text in {REPORT: page, **tables}.items()})


def foreign_file(kind: str, paths: list[Path]) -> Path | None:
    """Return a file that `write_together` did not leave as it now is. The page comes first."""
    listed = _CHECKSUMS.search(paths[0].read_bytes()) if paths[0].is_file() else None
    known = listed[2].decode().split() if listed and listed[1].decode() == kind else []
    present = (path for path in paths if os.path.lexists(path))
    return next((path for path in present if _stored_digest(path) not in known), None)


def write_together(kind: str, texts: Mapping[Path, str]) -> None:
    """Write a page, which comes first, and its tables. None is replaced until all are written."""
    files = {path: text.encode() for path, text in texts.items()}
    page, *tables = files
    # The page is renamed first and lists the earlier tables too, so that the next run accepts
    # whatever a kill between two renames leaves.
    earlier = filter(None, map(_stored_digest, tables))
    digests = dict.fromkeys([*map(_digest, files.values()), *earlier])
    files[page] += f"<!-- checksums {kind}: {' '.join(digests)} -->\n".encode()
    try:
        with ExitStack() as drafts:
            for path in (*tables, page):
                draft = drafts.enter_context(replacing(path))
                draft.write(files[path])
                draft.flush()
    except OSError as error:
        raise TumorSenseError(f"Cannot write to {page.parent}: {error.strerror}.") from None


def _stored_digest(path: Path) -> str | None:
    return _digest(_CHECKSUMS.sub(b"", path.read_bytes())) if path.is_file() else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
