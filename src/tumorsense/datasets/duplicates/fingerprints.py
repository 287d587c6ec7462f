"""Bit hashes that recognise a model's training pictures without holding them.

Each bit is the sign of one frequency of the head's coarse band. Released models hold these,
so any change to them, or to the thumbnail and band that they come from, needs a new model format.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tumorsense.datasets.duplicates.align import Aligner, overlay
from tumorsense.datasets.duplicates.descriptors import (
    DESCRIPTOR,
    ORIENTATIONS,
    Floats,
    Spectrum,
    coarse_band,
    orientation_warp,
)
from tumorsense.datasets.duplicates.search import nearest
from tumorsense.datasets.duplicates.thumbnails import Thumbnails
from tumorsense.datasets.rows import Row

BYTES = 64

_HASHED = Spectrum(24.9)  # 510 frequencies.
_PROPOSED, _ALIGNED = 24, 3
_LEAST_AGREEMENT = 0.85


def fingerprint_rows(rows: Iterable[Row], thumbnails: Thumbnails) -> NDArray[np.uint8]:
    """Return the distinct fingerprints of the rows, sorted, with shape (count, BYTES)."""
    heads = (thumbnails[row].head for row in rows if row in thumbnails)
    bits = [_bits(coarse_band(head)) for head in heads if head.any()]
    packed = np.packbits(np.array(bits, bool).reshape(-1, _HASHED.size), axis=1)
    return np.unique(packed, axis=0)


def recognised(rows: Iterable[Row], thumbnails: Thumbnails, stored: NDArray[np.uint8]) -> set[Row]:
    """Return the rows whose picture, or a copy of it, is among the stored fingerprints."""
    rows = [row for row in rows if row in thumbnails]
    if not rows or not len(stored):
        return set()
    known = np.unpackbits(stored, axis=1, count=_HASHED.size).view(bool)
    own = np.sign([thumbnails[row].descriptors[0] for row in rows])
    matches = nearest(own, _signs(known[:, _HASHED.holds(DESCRIPTOR)]), _PROPOSED)
    return {
        row
        for row, at, orientations in zip(rows, matches.stored, matches.orientation, strict=True)
        if _is_among(coarse_band(thumbnails[row].head), known[at], orientations)
    }


def _is_among(band: Floats, proposed: NDArray[np.bool_], orientations: NDArray[np.intp]) -> bool:
    """Align the band with the likeliest fingerprints, and see whether its bits become theirs."""
    spectrum = _HASHED.of(band)[None]
    oriented = np.vstack(
        [_HASHED.oriented(spectrum, orientation) for orientation in range(ORIENTATIONS)]
    )
    scores = (oriented[orientations] * _signs(proposed)).sum(axis=1)
    for at in np.argsort(-scores)[:_ALIGNED]:
        pattern = _HASHED.band(_signs(proposed[at]))
        _, warp = Aligner(pattern).align(band, orientation_warp(orientations[at]))
        if np.mean(_bits(overlay(band, warp)) == proposed[at]) >= _LEAST_AGREEMENT:
            return True
    return False


def _bits(band: Floats) -> NDArray[np.bool_]:
    return _HASHED.of(band) > 0


def _signs(bits: NDArray[np.bool_]) -> Floats:
    return np.where(bits, np.float32(1), np.float32(-1))
