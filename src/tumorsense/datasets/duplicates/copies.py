"""Which pictures are copies of one another, and which are neighbouring slices.

Descriptors propose a few pairs for each picture. A pair is then aligned, and its detail compared.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from tumorsense.datasets.duplicates.align import Aligner, Warp
from tumorsense.datasets.duplicates.descriptors import (
    ORIENTATIONS,
    Floats,
    coarse_band,
    orientation_warp,
)
from tumorsense.datasets.duplicates.search import nearest
from tumorsense.datasets.duplicates.thumbnails import Thumbnail
from tumorsense.datasets.duplicates.verify import fine_correlation

# These are correlations: of aligned coarse bands, and of aligned fine ones.
_LEAST_COARSE = 0.68
_COPY, _FILTERED_COPY, _NEIGHBOUR = 0.88, 0.78, 0.47

# For the head's descriptor, then the whole picture's: how many candidates, and how alike.
_FULL = ((4, 0.45), (3, 0.62))
_PLAIN = ((1, 0.97),)
_MORE_ROUNDS = 4
_GUESSES = [orientation_warp(orientation).T for orientation in range(ORIENTATIONS)]
_MIRRORS = [bool(np.linalg.det(guess) < 0) for guess in _GUESSES]


class Duplicates(NamedTuple):
    """For each thumbnail, the index of its first copy, and of the first in its cluster.

    A cluster is a picture's copies and the slices next to it.
    """

    picture: list[int]
    cluster: list[int]


def find_duplicates(
    thumbnails: Sequence[Thumbnail | None], advance: Callable[[], object] = lambda: None
) -> Duplicates:
    """Group the thumbnails. None is an unreadable file, which matches nothing.

    Args:
        thumbnails: One for each file.
        advance: Called once for each thumbnail in all, for a progress bar.
    """
    search = _Search({at: each for at, each in enumerate(thumbnails) if each}, len(thumbnails))
    # Plain copies are joined first, which spares each of them the full search.
    search.merge(search.distinct(), plain=True)
    waiting = search.distinct()
    for _ in range(len(thumbnails) - len(waiting)):
        advance()
    waiting = search.merge(waiting, advance)
    # A picture's many copies crowd out its other candidates, so merged ones look again.
    for _ in range(_MORE_ROUNDS):
        waiting = search.merge(waiting)
    return Duplicates(_firsts(search.pictures), _firsts(search.clusters))


class _Search:
    def __init__(self, thumbnails: dict[int, Thumbnail], count: int) -> None:
        self._thumbnails = thumbnails
        self._tried: set[tuple[int, int, int]] = set()
        self._band = lru_cache(maxsize=20_000)(lambda at: coarse_band(thumbnails[at].head))
        self.pictures, self.clusters = DisjointSet(range(count)), DisjointSet(range(count))
        first: dict[bytes, int] = {}
        for at, thumbnail in thumbnails.items():
            self._join(at, first.setdefault(hashlib.sha256(thumbnail.head.data).digest(), at))

    def distinct(self) -> list[int]:
        """Return one thumbnail of each picture so far."""
        return sorted({self.pictures[at]: at for at in reversed(self._thumbnails)}.values())

    def merge(
        self, queries: list[int], advance: Callable[[], object] = lambda: None, plain: bool = False
    ) -> list[int]:
        """Join the queries to their matches, and return one of each picture that grew."""
        if not queries:
            return []
        grown = []
        for one, candidates in self._candidates(queries, _PLAIN if plain else _FULL):
            advance()
            aligner = None
            for other, kind, guess in candidates:
                pair = min(one, other), max(one, other), kind
                if pair in self._tried or self.pictures.connected(one, other):
                    continue
                self._tried.add(pair)
                aligner = aligner or Aligner(self._band(one))
                coarse, warp = aligner.align(self._band(other), guess)
                if coarse < _LEAST_COARSE:
                    continue
                fine = fine_correlation(
                    self._thumbnails[one].head, self._thumbnails[other].head, warp
                )
                if _is_copy(coarse, fine):
                    self._join(one, other)
                    grown.append(one)
                elif fine >= _NEIGHBOUR:
                    self.clusters.merge(one, other)
        roots = {self.pictures[at] for at in grown}
        return [at for at in self.distinct() if self.pictures[at] in roots]

    def _join(self, one: int, other: int) -> None:
        self.pictures.merge(one, other)
        self.clusters.merge(one, other)

    def _candidates(
        self, queries: list[int], wanted: Sequence[tuple[int, float]]
    ) -> Iterator[tuple[int, list[tuple[int, int, Warp]]]]:
        """Yield each query with the thumbnails to try: which, its kind of guess, and the guess."""
        stored = self.distinct()
        searches = [
            nearest(self._descriptors(queries, kind), self._descriptors(stored, kind), count + 1)
            for kind, (count, _) in enumerate(wanted)
        ]
        for row, one in enumerate(queries):
            found = []
            for whole, (matches, (_, least)) in enumerate(zip(searches, wanted, strict=True)):
                for at, orientation, similarity in matches.of(row):
                    if similarity >= least and (other := stored[at]) != one:
                        guess = _GUESSES[orientation]
                        if whole:
                            places = self._thumbnails[other].place, self._thumbnails[one].place
                            guess = np.linalg.inv(places[0]) @ guess @ places[1]
                        found.append((other, _MIRRORS[orientation] + 2 * whole, guess))
            yield one, found

    def _descriptors(self, which: list[int], kind: int) -> Floats:
        return np.array([self._thumbnails[at].descriptors[kind] for at in which])


def _is_copy(coarse: float, fine: float) -> bool:
    # The next slice loses fine detail first. A filter changes broad detail at least as much.
    return fine >= _COPY or fine >= max(_FILTERED_COPY, coarse - 0.03)


def _firsts(sets: DisjointSet) -> list[int]:
    first: dict[int, int] = {}
    return [first.setdefault(sets[at], at) for at in sets]
