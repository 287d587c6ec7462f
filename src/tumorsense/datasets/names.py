"""Known labels, splits and sequences in the spellings that people use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from tumorsense.core.errors import DataError
from tumorsense.core.labels import NO_TUMOR, UNTYPED

_MISSING = re.compile(r"#?n/?a|<na>|nan|none|null|unknown|\\n|[-–—?.]*", re.IGNORECASE)


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or says in some program's way that its value is not known."""
    return bool(_MISSING.fullmatch(text.strip()))


@lru_cache(maxsize=4096)
def letters(text: str) -> str:
    """Drop case, spaces and punctuation, so that `No Tumour` and `no_tumor` are one word."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold()).replace("tumour", "tumor")


@dataclass(frozen=True)
class Vocabulary:
    """The values of one column.

    Attributes:
        noun: What messages call a value.
        spellings: By value, a pattern for the `letters` of its spellings.
    """

    noun: str
    spellings: Mapping[str, str]

    def find(self, text: str) -> str | None:
        """Return the value that the text spells, if any."""
        word = letters(text)
        return next(
            (v for v, pattern in self.spellings.items() if re.fullmatch(pattern, word)), None
        )

    def require(self, text: str) -> str:
        """Return the value that the text spells, or raise an error that lists the values."""
        if (value := self.find(text)) is None:
            problem = (
                f"{text!r} is not a known {self.noun}" if text else f"the {self.noun} is empty"
            )
            raise DataError(f"{problem}. Use one of {', '.join(self.spellings)}.")
        return value


LABEL_NAMES = Vocabulary(
    "label",
    {
        "glioma": r"\d*(brain)?gliomas?(tumors?)?",
        "meningioma": r"\d*(brain)?menin(giomas?)?(tumors?)?",
        "pituitary": r"\d*(brain)?pituitary(tumors?|(macro)?adenomas?)?",
        NO_TUMOR: r"\d*((no[nt]?|without)(brain)?tumor(s|ous)?|no|negative"
        r"|healthy|normal|(healthy)?controls?)",
        UNTYPED: r"\d*((with|has)?(brain)?tumor(s|ous)?|yes|positive)",
    },
)
SPLIT_NAMES = Vocabulary(
    "split",
    {
        "train": "train(ing)?(set|data)?",
        "val": "(val|valid|validate|validation|dev)(set|data)?",
        "test": "(test|testing|holdout)(set|data)?",
    },
)
SEQUENCE_NAMES = Vocabulary(
    "sequence",
    {
        "t1": "t1(w|n|pre)?",
        "t1c": "t1w?(c|ce|gd|post|contrast)|cet1w?",
        "t2": "t2w?",
        "flair": "(t2w?)?flair|t2f",
    },
)
