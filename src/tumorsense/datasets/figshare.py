"""The MATLAB 7.3 files of the Cheng set, each with a slice, its mask, its label and its patient."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.readers.arrays import scan_from_array
from tumorsense.readers.files import File
from tumorsense.readers.limits import check_size

FOLDS_FILE = "cvind.mat"
"""Published beside the slices. It holds no scan."""

_LABELS = {1: "meningioma", 2: "glioma", 3: "pituitary"}
_VISIT = re.compile(r"(?<=\d)[A-Za-z]$")  # MR040240 and MR040240B are one person.


def is_mat(path: Path) -> bool:
    """Whether the file is named as a MATLAB file."""
    return path.suffix.lower() == ".mat"


def read_facts(path: Path) -> tuple[str, str]:
    """Return the label and the patient, without decoding the slice."""
    with _record(path) as record:
        code = _array(record, "label", path).item()
        patient = "".join(map(chr, _array(record, "PID", path).ravel())).strip("\0 ")
    if code not in _LABELS:
        raise ReadError(f"{path} has the label {code:g}, and the Cheng set has only 1, 2 and 3.")
    return _LABELS[code], _VISIT.sub("", patient)


def read_scan(path: Path) -> Scan:
    """Read the slice."""
    with _record(path) as record:
        return scan_from_array(_array(record, "image", path), str(path))


def read_mask(path: Path) -> Scan:
    """Read the tumour's mask."""
    with _record(path) as record:
        return Scan(_array(record, "tumorMask", path), str(path))


@contextmanager
def _record(path: Path) -> Iterator[h5py.Group]:
    with File(path, str(path)).open() as stream:
        try:
            with h5py.File(stream) as file:
                yield file["cjdata"]
        except OSError, KeyError, TypeError, ValueError:
            raise ReadError(
                f"{path} is damaged, or is not a MATLAB 7.3 file of the Cheng set, "
                "with cjdata.image, tumorMask, PID and label."
            ) from None


def _array(record: h5py.Group, name: str, path: Path) -> NDArray[Any]:
    check_size(record[name].shape, str(path))
    return np.ascontiguousarray(record[name][()].T)  # MATLAB stores columns first.
