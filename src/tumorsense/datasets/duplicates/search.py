"""The most similar descriptors in any orientation, without comparing all pairs.

The stored descriptors are clustered into cells, and each query looks into a fixed number of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.datasets.duplicates.descriptors import DESCRIPTOR, ORIENTATIONS, Floats

_CELL = 128
_PROBES = 32
_BLOCK = 2048


class Matches(NamedTuple):
    """For each query, its best matches first. A missing one has the similarity -inf."""

    stored: NDArray[np.intp]
    orientation: NDArray[np.intp]
    similarity: Floats

    def of(self, query: int) -> list[tuple[int, int, float]]:
        """Return one query's matches."""
        return list(zip(*(column[query].tolist() for column in self), strict=True))


def nearest(queries: Floats, stored: Floats, count: int) -> Matches:
    """Find the stored descriptors most like each query, and in which orientation of the query."""
    centres, cell = _cells(stored)
    members = _positions(cell, len(centres))
    probes = np.vstack([_probes(block, centres) for block in _blocks(queries)])
    best = np.full((len(queries), count), -np.inf, np.float32)
    found = np.zeros(best.shape, np.intp)
    for probe, asking in enumerate(_positions(probes.ravel(), ORIENTATIONS * len(centres))):
        orientation, inside = probe // len(centres), members[probe % len(centres)]
        for who in _blocks(asking // probes.shape[1]) if len(asking) and len(inside) else ():
            scores = DESCRIPTOR.oriented(queries[who], orientation) @ stored[inside].T
            better = scores.max(axis=1) > best[who, -1]
            who, scores = who[better], np.hstack([best[who[better]], scores[better]])
            names = np.hstack(
                [found[who], np.tile(inside * ORIENTATIONS + orientation, (len(who), 1))]
            )
            top = np.argsort(-scores, axis=1)[:, :count]
            best[who], found[who] = (np.take_along_axis(each, top, 1) for each in (scores, names))
    return Matches(found // ORIENTATIONS, found % ORIENTATIONS, best)


def _cells(descriptors: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Cluster by a few rounds of spherical k-means."""
    centres = np.random.default_rng(0).choice(
        descriptors, len(descriptors) // _CELL + 1, replace=False
    )
    for last in (False, False, True):
        cell = np.concatenate(
            [(block @ centres.T).argmax(axis=1) for block in _blocks(descriptors)]
        )
        if not last:
            sums = np.array(
                [descriptors[each].sum(axis=0) for each in _positions(cell, len(centres))]
            )
            centres = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)
    return centres, cell


def _probes(queries: Floats, centres: Floats) -> NDArray[np.intp]:
    scores = np.hstack(
        [
            DESCRIPTOR.oriented(queries, orientation) @ centres.T
            for orientation in range(ORIENTATIONS)
        ]
    )
    count = min(_PROBES, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:].copy()


def _positions(values: NDArray[np.intp], count: int) -> list[NDArray[np.intp]]:
    """Return where each of 0 to count - 1 occurs."""
    ends = np.cumsum(np.bincount(values, minlength=count))
    return np.split(np.argsort(values, kind="stable"), ends[:-1])


def _blocks[T: np.generic](values: NDArray[T]) -> list[NDArray[T]]:
    return [values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK)]
