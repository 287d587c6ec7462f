"""A report with its tables, written without replacing anything of the user's.

The report ends with a checksum of each file, which tells them from edited or unrelated ones.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tumorsense.core.errors import TumorSenseError
from tumorsense.readers.discovery.walk import real_path

REPORT = "report.html"

_SEAL = re.compile(rb"<!-- checksums (\w+): ([0-9a-f ]+) -->\n\Z")


def check_sealed(out: Path, kind: str, tables: Iterable[str], data: Path) -> None:
    """Raise if writing here would replace more than an untouched report of the same kind."""
    paths = [out / name for name in (REPORT, *tables) if os.path.lexists(out / name)]
    if real_path(data) in map(real_path, paths):
        raise TumorSenseError(f"The {kind} would replace {data} itself. Choose another --out.")
    seal = _SEAL.search((out / REPORT).read_bytes()) if (out / REPORT).is_file() else None
    known = seal[2].decode().split() if seal and seal[1].decode() == kind else []
    for path in paths:
        if _digest(_SEAL.sub(b"", path.read_bytes())) not in known:
            raise TumorSenseError(
                f"{path} is not as an earlier {kind} left it. Move it, or choose another --out."
            )


def write_sealed(out: Path, kind: str, page: str, tables: Mapping[str, str], data: Path) -> None:
    """Write the page as REPORT, and each table under its name."""
    check_sealed(out, kind, tables, data)
    files = {name: text.encode() for name, text in {REPORT: page, **tables}.items()}
    files[REPORT] += (
        f"<!-- checksums {kind}: {' '.join(map(_digest, files.values()))} -->\n".encode()
    )
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
