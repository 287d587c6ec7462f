"""What `--resume` knows a scan by. All of it is digests, so storing it reveals no name."""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tumorsense.batch.job import Job
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.files import File
from tumorsense.writers.folder import whole_name

_WITH_REPORT = "+report"


class Stamp(NamedTuple):
    """What a row was made from.

    Attributes:
        inputs: Changes with the scan's study, name and files, the options, the model and the
            software. A row is true for as long as it stays the same.
        sources: Its study and files. A scan that `covers` any of them is the row's successor.
    """

    inputs: str
    sources: tuple[str, ...]

    @property
    def met_by(self) -> set[str]:
        """The inputs of the rows that will do for this scan. A report to spare does no harm."""
        return {self.inputs, self.inputs.removesuffix(_WITH_REPORT) + _WITH_REPORT}


def stamp(item: Item, job: Job, model: str) -> Stamp:
    """Return a scan's stamp. Take it before reading the scan, which may change meanwhile."""
    files = [(whole_name(file.name), _state(file)) for file in item.files]
    beside = [(whole_name(file.name), _state(file)) for file in (*item.sidecars, *item.masks)]
    skipped = [(whole_name(each.what), each.why) for each in (*item.skipped, *item.unread)]
    options = job.series, job.out and whole_name(str(job.out)), job.dicom, job.identify
    scan = whole_name(item.name), item.study_id, item.subject, item.error, files, beside, skipped
    # A DICOM study has its ID, so one of its many files is enough.
    paths = [path for path, _ in files[: 1 if item.kind == "dicom" else None]]
    sources = [*(paths or [whole_name(item.name)]), *filter(None, [item.study_id])]
    inputs = digest(ascii((scan, options, model, _version()))) + _WITH_REPORT * job.report
    return Stamp(inputs, tuple(map(digest, sources)))


def covers(item: Item) -> set[str]:
    """Return the sources of the rows that this scan's row replaces.

    Its folders count, as the source of an error that said that one was missing or empty.
    """
    paths = {whole_name(name) for name in (item.name, *(file.name for file in item.files))}
    folders = {Path(path).parent for path in paths}
    paths |= {str(above) for folder in folders for above in (folder, *folder.parents)}
    return {digest(source) for source in (*paths, item.study_id) if source}


def named_sources(path: str, study_id: str | None) -> tuple[str, ...]:
    """Return the sources of a row without a stamp, which someone edited or version 0.1 wrote."""
    # CSV puts an apostrophe before a formula, and a folder's second study is "folder (2)".
    names = path, path.removeprefix("'"), re.sub(r" \(\d+\)$", "", path)
    return tuple(digest(source) for source in (*map(whole_name, names), study_id) if source)


def digest(text: str) -> str:
    """Return 80 bits that stand for a text."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:20]


def _state(file: File) -> tuple[object, ...]:
    if file.member:
        return file.member.file_size, file.member.date_time, file.member.CRC
    with suppress(OSError):
        status = file.path.stat()
        return status.st_size, status.st_mtime_ns, status.st_mode
    return ()


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("tumorsense")
