"""One volume file, or the best of a patient's several."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from tumorsense.core.scan import Scan
from tumorsense.readers import names
from tumorsense.readers.discovery.items import Item
from tumorsense.readers.files import HEAD_BYTES, File, damaged, sniff, unrecognised
from tumorsense.readers.quiet import quiet
from tumorsense.readers.series import sequences
from tumorsense.readers.series.candidates import Candidate
from tumorsense.readers.series.select import SequenceHint, read_best
from tumorsense.readers.volumes.contents import not_mri
from tumorsense.readers.volumes.mha import read_mha
from tumorsense.readers.volumes.nifti import read_nifti
from tumorsense.readers.volumes.nrrd import read_nrrd

VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")

_READERS: dict[str | None, Callable[[BinaryIO, str], Scan]] = {
    "nifti": read_nifti,
    "nrrd": read_nrrd,
    "mha": read_mha,
}


def read_volume(path: Path, name: str) -> Scan:
    """Read a volume in the file's own voxel order, whatever it holds. A mask keeps its values."""
    return _read(File(path, name))


def read_volume_item(item: Item, series: str | int | None, hint: SequenceHint | None) -> Scan:
    """Read an Item's volume, or choose among its several. What shows no MR anatomy is refused."""
    if len(item.files) == 1:
        scan = _read_scan(item.files[0])
        if not scan.refusal and (why := sequences.unsuited_file(names.base_name(scan.name))):
            scan = replace(scan, refusal=f"{why} Only its name says so: if not, rename the file.")
        return replace(scan, name=item.name, skipped=(*scan.skipped, *item.skipped))
    return read_best(
        item.name, [_candidate(file) for file in item.files], item.skipped, series, hint
    )


def _candidate(file: File) -> Candidate:
    role = names.split_role(file.name)[1]
    return Candidate(
        label=names.base_name(file.name),
        description=names.base_name(file.name),
        load=partial(_read_scan, file),
        keys=(names.base_name(file.name), role),
        weighting=sequences.weighting(role),
        contrast=sequences.contrast(role),
        doubt=sequences.unsuited(role),
        protocol=file.name,  # Not known, so like no other's.
    )


def _read(file: File) -> Scan:
    with file.open() as stream, quiet():
        head = stream.read(HEAD_BYTES)
        if (reader := _READERS.get(sniff(head))) is None:
            raise unrecognised(file.name, head)
        stream.seek(0)
        try:
            return reader(stream, file.name)
        except ValueError, LookupError, OverflowError:
            raise damaged(file.name) from None


def _read_scan(file: File) -> Scan:
    scan = _read(file)
    return replace(scan, refusal=not_mri(scan.pixels))
