"""What the volume formats share: their shape, their block of voxels and their geometry."""

from collections.abc import Sequence
from math import prod
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.readers.arrays import KEPT_TYPES, finite, to_grey
from tumorsense.readers.files import damaged
from tumorsense.readers.limits import check_size
from tumorsense.readers.series.sequences import time_series

MOST_HEADER_BYTES = 1 << 20

_CHUNK = 1 << 18  # Values.
_VOXEL_MM = (1e-6, 1e6)  # Outside this, not even wrong units explain the header.


class Readable(Protocol):
    """A stream of bytes, packed or not."""

    def read(self, size: int, /) -> bytes: ...


def checked_shape(sizes: Sequence[int], name: str) -> tuple[int, ...]:
    """Turn a header's sizes, fastest axis first, into the shape of one picture or volume."""
    if len(sizes) < 2 or min(sizes) < 1:
        raise damaged(name)
    if (count := prod(sizes[3:])) > 1:
        raise ReadError(f"{name} is {time_series(count)} Give one 3D anatomical volume.")
    shape = tuple(sizes[2::-1])
    check_size(shape, name)
    return shape


def detached(name: str) -> ReadError:
    """Return the error for a header that points to another file, which is never followed."""
    return ReadError(
        f"{name} is a header whose voxels are in another file. "
        "Save the volume as one .nii.gz, .nrrd or .mha file."
    )


def read_voxels(stream: Readable, shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Read a block of values. Wide types become float32 on the way, so they are never held whole.

    Raises:
        EOFError: If the stream ends first.
    """
    native = dtype.newbyteorder("=")
    values = np.empty(prod(shape), native if native in KEPT_TYPES else np.float32)
    for start in range(0, values.size, _CHUNK):
        part = values[start : start + _CHUNK]
        block = np.frombuffer(_exactly(stream, part.size * dtype.itemsize), dtype)
        part[:] = np.abs(block) if dtype.kind == "c" else block
    stream.read(1)  # At its end, a compressed stream checks its checksum.
    return values.reshape(shape)


def make_scan(
    values: NDArray[Any], shape: Sequence[int], name: str, affine: NDArray[np.float64] | None
) -> Scan:
    """Make a Scan of `shape` from values that may have a further, last axis of colours."""
    if values.size == prod(shape):
        return Scan(finite(values.reshape(shape)), name, affine)
    grey, colour = to_grey(values.reshape(prod(shape[:-1]), shape[-1], -1))
    return Scan(grey.reshape(shape), name, affine, colour)


def lps_affine(steps: ArrayLike, origin: ArrayLike) -> NDArray[np.float64] | None:
    """Return `Scan.affine`, or None for numbers that describe no grid.

    Args:
        steps: Its columns are the LPS millimetres of a step along each axis, the fastest first.
        origin: The centre of the first voxel.
    """
    axes = np.asarray(steps, np.float64)
    if len(axes) < 3:
        return None
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = axes[:3, 2::-1], np.asarray(origin)[:3]
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    if not np.isfinite(affine).all() or sizes.min() < _VOXEL_MM[0] or sizes.max() > _VOXEL_MM[1]:
        return None
    return affine if abs(np.linalg.det(affine[:3, :3] / sizes)) > 0.1 else None


def _exactly(stream: Readable, size: int) -> bytes:
    parts = []
    while size:
        if not (part := stream.read(size)):
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
