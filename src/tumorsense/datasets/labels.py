"""From what a dataset calls a class to its label."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from unicodedata import normalize

from tumorsense.core.errors import DataError
from tumorsense.core.labels import NO_TUMOR, UNTYPED, fold_label
from tumorsense.datasets.names import LABEL_NAMES, is_missing, letters
from tumorsense.readers.names import claims_to_be_scan

_KNOWN_WORDS = {
    **{letters(label): label for label in LABEL_NAMES.spellings},
    **{f"{label}tumor": label for label in ("glioma", "meningioma", "pituitary")},
    **dict.fromkeys(("healthy", "normal", "negative"), NO_TUMOR),
    "positive": UNTYPED,
}


class Labeller:
    """Gives each class of one dataset one label: its `--map`, a known label, or its own name."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        self._renames = {_folded(old): new for old, new in renames.items()}
        self._unused = {_folded(old): old for old in renames}
        self._spellings: dict[str, str] = {}
        self._labels: dict[str, str] = {}

    def knows(self, name: str) -> bool:
        """Whether a name is a class for certain, since it is known or is renamed."""
        return bool(name) and (_folded(name) in self._renames or bool(_known(name)))

    def label(self, name: str) -> str:
        """Return the label, or empty text for a class that is to be left out.

        Raises:
            DataError: If the name is missing, or is a slip for a known one.
        """
        if name not in self._labels:
            self._labels[name] = self._resolve(normalize("NFC", name).strip())
        return self._labels[name]

    def check_renames(self) -> None:
        """Raise if a `--map` has met no class, since it is then misspelt."""
        for old in self._unused.values():
            found = ", ".join(sorted(self._labels)[:12])
            raise DataError(f"--map: the dataset has no label {old!r}. It has {found}.")

    def _resolve(self, name: str) -> str:
        known = _known(name)
        keys = [_folded(name), *(old for old in self._renames if known and _known(old) == known)]
        if (old := next((key for key in keys if key in self._renames), None)) is not None:
            self._unused.pop(old, None)
            name = self._renames[old]
            known = _known(name)
        elif not known:
            _check(name)
            if _folded(name) not in self._spellings and (meant := self._respelt(name)):
                raise DataError(
                    f"{name!r} and {meant!r} look like one label. Correct one, or give "
                    f"--map '{name}={meant}'. If they are two, give --map '{name}={name}'."
                )
        return known or self._spellings.setdefault(_folded(name), name)

    def _respelt(self, name: str) -> str | None:
        """Return an earlier class that differs by a letter or so, and not by a grade or a sign."""
        if not all(word.isalpha() and len(word) > 4 for word in re.split(r"[\s_-]", name)):
            return None
        folded = _folded(name)
        near = [each for each in self._spellings if each[:2] == folded[:2] and each.isalpha()]
        return next(
            (self._spellings[each] for each in get_close_matches(folded, near, 1, 0.9)), None
        )


def _folded(name: str) -> str:
    return fold_label(normalize("NFKC", name).rstrip("."))


def _known(name: str) -> str | None:
    return None if name.endswith(("+", "-")) else LABEL_NAMES.find(name)


def _check(name: str) -> None:
    if not name:
        raise DataError("the label is empty.")
    if is_missing(name):
        raise DataError(
            f"{name!r} is no label. Say what it means with --map '{name}=LABEL', "
            f"or leave its scans out with --map '{name}='."
        )
    if claims_to_be_scan(name):
        raise DataError(f"{name} is a file, not a label. A column of outlines is named mask.")
    if meant := _slip_for(name):
        raise DataError(
            f"{name!r} looks like a slip for {meant}. Correct it, or give --map '{name}={meant}'. "
            f"If it is a class of its own, give --map '{name}={name}'."
        )


def _slip_for(name: str) -> str | None:
    """Return the known label that a name nearly spells. `lipoma` and `glioma_2` spell none."""
    *start, last = re.split(r"[\W_]+", name)
    if re.search(r"[\d+-]$", name) or (len(last) <= 3 and _known(" ".join(start))):
        return None
    word = letters(name)
    near = [each for each in _KNOWN_WORDS if each[0] == word[:1] and abs(len(each) - len(word)) < 3]
    return next((_KNOWN_WORDS[each] for each in get_close_matches(word, near, 1, 0.8)), None)
