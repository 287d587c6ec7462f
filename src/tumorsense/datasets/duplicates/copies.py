"""Which pictures are copies of one another, and which are neighbouring slices.

Gists propose a few pairs for each picture. A pair is then aligned, and its detail compared.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from tumorsense.datasets.duplicates.align import Aligner, Warp
from tumorsense.datasets.duplicates.descriptors import TURNS, Floats, coarse_texture, turn_warp
from tumorsense.datasets.duplicates.search import nearest
from tumorsense.datasets.duplicates.thumbnails import Sketch
from tumorsense.datasets.duplicates.verify import fine_likeness

# All are correlations: of the gists, of aligned coarse textures, and of aligned fine ones.
_HEAD_GIST, _WHOLE_GIST = 0.45, 0.62
_LEAST_COARSE = 0.68
_COPY, _FILTERED_COPY, _RELATIVE = 0.88, 0.78, 0.47

_HEAD_CANDIDATES, _WHOLE_CANDIDATES = 4, 3
_MORE_ROUNDS = 4
_GUESSES = [turn_warp(turn).T for turn in range(TURNS)]
_MIRRORS = [bool(np.linalg.det(guess) < 0) for guess in _GUESSES]


class Kinship(NamedTuple):
    """For each sketch, the index of the first one that is its copy, and of its first relative."""

    picture: list[int]
    family: list[int]


def find_kin(
    sketches: Sequence[Sketch | None], advance: Callable[[], object] = lambda: None
) -> Kinship:
    """Group the sketches. None stands for an unreadable file, which has no kin.

    Args:
        sketches: One for each file.
        advance: Called once for each sketch in all, for a progress bar.
    """
    search = _Search({at: each for at, each in enumerate(sketches) if each}, len(sketches))
    waiting = search.distinct()
    for _ in range(len(sketches) - len(waiting)):
        advance()
    waiting = search.merge(waiting, advance)
    # A picture's many copies crowd out its other candidates, so merged ones look again.
    for _ in range(_MORE_ROUNDS):
        waiting = search.merge(waiting, lambda: None)
    return Kinship(_firsts(search.pictures), _firsts(search.families))


class _Search:
    def __init__(self, sketches: dict[int, Sketch], count: int) -> None:
        self._sketches = sketches
        self._tried: set[tuple[int, int, int]] = set()
        self._texture = lru_cache(maxsize=20_000)(lambda at: coarse_texture(sketches[at].head))
        self.pictures, self.families = DisjointSet(range(count)), DisjointSet(range(count))
        first: dict[bytes, int] = {}
        for at, sketch in sketches.items():
            self._join(at, first.setdefault(hashlib.sha256(sketch.head.data).digest(), at))

    def distinct(self) -> list[int]:
        """Return one sketch of each picture so far."""
        return sorted({self.pictures[at]: at for at in reversed(self._sketches)}.values())

    def merge(self, queries: list[int], advance: Callable[[], object]) -> list[int]:
        """Join the queries to their kin, and return one sketch of each picture that grew."""
        if not queries:
            return []
        grown = []
        for one, candidates in self._candidates(queries):
            advance()
            aligner = None
            for other, kind, guess in candidates:
                pair = min(one, other), max(one, other), kind
                if pair in self._tried or self.pictures.connected(one, other):
                    continue
                self._tried.add(pair)
                aligner = aligner or Aligner(self._texture(one))
                coarse, warp = aligner.align(self._texture(other), guess)
                if coarse < _LEAST_COARSE:
                    continue
                fine = fine_likeness(self._sketches[one].head, self._sketches[other].head, warp)
                if _is_copy(coarse, fine):
                    self._join(one, other)
                    grown.append(one)
                elif fine >= _RELATIVE:
                    self.families.merge(one, other)
        roots = {self.pictures[at] for at in grown}
        return [at for at in self.distinct() if self.pictures[at] in roots]

    def _join(self, one: int, other: int) -> None:
        self.pictures.merge(one, other)
        self.families.merge(one, other)

    def _candidates(self, queries: list[int]) -> Iterator[tuple[int, list[tuple[int, int, Warp]]]]:
        """Yield each query with the sketches to try: which, its kind of guess, and the guess."""
        stored = self.distinct()
        heads, wholes = (
            nearest(self._gists(queries, kind), self._gists(stored, kind), count + 1)
            for kind, count in enumerate((_HEAD_CANDIDATES, _WHOLE_CANDIDATES))
        )
        for row, one in enumerate(queries):
            found = []
            for matches, least in ((heads, _HEAD_GIST), (wholes, _WHOLE_GIST)):
                for at, turn, similarity in matches.of(row):
                    if similarity >= least and (other := stored[at]) != one:
                        guess = _GUESSES[turn]
                        if matches is wholes:
                            places = self._sketches[other].place, self._sketches[one].place
                            guess = np.linalg.inv(places[0]) @ guess @ places[1]
                        found.append((other, _MIRRORS[turn] + 2 * (matches is wholes), guess))
            yield one, found

    def _gists(self, which: list[int], kind: int) -> Floats:
        return np.array([self._sketches[at].gists[kind] for at in which])


def _is_copy(coarse: float, fine: float) -> bool:
    # The next slice loses fine detail first. A filter changes broad detail at least as much.
    return fine >= _COPY or fine >= max(_FILTERED_COPY, coarse - 0.03)


def _firsts(sets: DisjointSet) -> list[int]:
    first: dict[int, int] = {}
    return [first.setdefault(sets[at], at) for at in sets]
