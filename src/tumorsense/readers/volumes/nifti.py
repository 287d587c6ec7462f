"""NIfTI-1 and NIfTI-2.

SimpleITK is not used here. It fills a cut-off file with zeros, reads the voxels of `a.nii` when
asked for `a.nii.gz` beside it, and rejects a sheared grid.
"""

import gzip
import logging
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any, BinaryIO, cast

import numpy as np

from tumorsense.core.scan import NiftiForms, Scan, Skipped
from tumorsense.readers.files import GZIP_MAGIC, damaged
from tumorsense.readers.volumes.voxels import (
    MOST_HEADER_BYTES,
    checked_shape,
    detached,
    lps_affine,
    make_scan,
    read_voxels,
)

_RAS_TO_LPS = np.array([[-1.0], [-1.0], [1.0]])
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # By unit code: metres and microns.
_SCANNER = 1
_SAME_MM = 1e-3
_NO_SIDES = Skipped(
    "Sides", "The file's qform and sform mirror each other, so left and right are not known."
)
_UNHEARD = logging.Logger(__name__, logging.CRITICAL + 1)


def nifti_sizes(stream: BinaryIO, name: str) -> tuple[int, ...]:
    """Return the length of each axis, the fastest first, from the header alone."""
    return tuple(_opened(stream, name)[0].get_data_shape())


def read_nifti(stream: BinaryIO, name: str, channel: int | None = None) -> Scan:
    """Read a single-file NIfTI, gzipped or not, or the 3D volume that is one `channel` of it."""
    header, stream = _opened(stream, name)
    sizes = header.get_data_shape()
    shape = checked_shape(sizes if channel is None else sizes[:3], name)
    dtype = header.get_data_dtype()
    offset = max(header.get_data_offset(), header.single_vox_offset)
    if offset > 64 * MOST_HEADER_BYTES or not dtype.itemsize:
        raise damaged(name)
    stream.seek(offset + (channel or 0) * prod(shape) * dtype.itemsize)
    if dtype.names:
        values = read_voxels(stream, (*shape, len(dtype.names)), np.dtype(np.uint8))
    else:
        values = read_voxels(stream, shape, dtype)
        slope, intercept = header.get_slope_inter()
        if (slope, intercept) not in ((None, None), (1, 0)):
            values = values.astype(np.float32, copy=False)
            values *= slope
            values += intercept
    return _placed(make_scan(values, shape, name, None), header)


def _opened(stream: BinaryIO, name: str) -> tuple[Any, BinaryIO]:
    """Return the header, and the file's unpacked bytes."""
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header
    from nibabel.spatialimages import HeaderDataError

    packed = stream.read(2) == GZIP_MAGIC
    stream.seek(0)
    if packed:
        stream = cast(BinaryIO, gzip.GzipFile(fileobj=stream, mode="rb"))
    block = stream.read(Nifti1Header.sizeof_hdr)
    kind = Nifti2Header if block[4:7] in (b"n+2", b"ni2") else Nifti1Header
    block += stream.read(kind.sizeof_hdr - len(block))
    if len(block) < kind.sizeof_hdr:
        raise damaged(name)
    header: Any = kind(block, check=False)
    if header["magic"] != header.single_magic:
        raise detached(name)
    try:
        header.check_fix(_UNHEARD)
        header.get_slope_inter()
    except HeaderDataError:
        raise damaged(name) from None
    return header, stream


def _placed(scan: Scan, header: Any) -> Scan:
    """Choose between the two transforms as ITK does. Other programs always take the sform."""
    qform, sform = (None, 0), header.get_sform(coded=True)
    with suppress(ValueError):  # Its quaternion is no rotation.
        qform = header.get_qform(coded=True)
    units = int(header["xyzt_units"]) % 8
    forms = NiftiForms(qform, sform, units, tuple(header["pixdim"][1:4].tolist()))
    scale = _RAS_TO_LPS * _MILLIMETRES.get(units, 1.0)
    affines = {}
    for which in ("sform", "qform") if sform[1] == _SCANNER else ("qform", "sform"):
        if (matrix := getattr(forms, which)[0]) is not None:
            lps = matrix[:3] * scale
            if (affine := lps_affine(lps[:, :3], lps[:, 3])) is not None:
                affines[which] = affine
    if not affines:
        columns, rows, _ = forms.voxel_size
        # Voxel sizes still give proportions. Those of 1 are a writer's default.
        known = rows != columns and 0.1 < rows / columns < 10
        return replace(scan, spacing=(rows, columns) if known else None, forms=forms)
    (used, affine), *other = affines.items()
    if not other or np.allclose(affine, other[0][1], atol=_SAME_MM):
        return replace(scan, affine=affine, forms=forms)
    mirrored = bool(np.linalg.det(affine) * np.linalg.det(other[0][1]) < 0)
    note = Skipped(f"The {other[0][0]}", f"It disagrees with the {used}, which was used.")
    notes = (_NO_SIDES, note) if mirrored else (note,)
    return replace(scan, affine=affine, forms=forms._replace(mirrored=mirrored), skipped=notes)
