"""What a model can name: its classes, the MRI sequences, and the regions of a tumour."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final


@dataclass(frozen=True)
class LabelSet:
    """A model's classes. It is stored with the model and carried by each result.

    Attributes:
        keys: As results and tables spell them, in the order of the model's logits.
        negative: The key that means that nothing was found. It comes last. None if every class
            is a finding.
        names: What to show for a key, where that is not the key with spaces for underscores.
        aliases: Other spellings of a key.
        noun: What every class but the negative is a type of, such as "tumour". None if they have
            nothing in common.
    """

    keys: tuple[str, ...]
    negative: str | None = None
    names: dict[str, str] = field(default_factory=dict, hash=False)
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    noun: str | None = None

    def __post_init__(self) -> None:
        if len(set(self.keys)) < max(2, len(self.keys)) or not all(self.keys):
            raise ValueError("there must be two or more labels, each with its own name")
        if self.negative not in (None, self.keys[-1]):
            raise ValueError("the negative label must be the last")

    @property
    def types(self) -> tuple[str, ...]:
        """The keys that are findings. Each has a Grad-CAM."""
        return self.keys[:-1] if self.negative else self.keys

    @property
    def focal(self) -> bool:
        """Whether every finding is known to be a lesion, and so must have an outline."""
        return bool(self.noun and self.negative)

    def is_finding(self, key: str | None) -> bool:
        """Say whether a result with this label found something."""
        return key is not None and key != self.negative

    def name(self, key: str) -> str:
        """Return a key's display name. It may be the user's text, so escape it."""
        return self.names.get(key) or key.replace("_", " ")

    def either(self, keys: Sequence[str]) -> str:
        """Return, for example, "glioma, meningioma or no tumour"."""
        *others, last = map(self.name, keys)
        return f"{', '.join(others)} or {last}" if others else last

    def find(self, text: str) -> str | None:
        """Return the key that a text spells, whatever its case, spaces and underscores."""
        if text in self.keys:
            return text
        for key in self.keys:
            if fold_label(text) in map(
                fold_label, (key, self.name(key), *self.aliases.get(key, ()))
            ):
                return key
        return None


def fold_label(text: str) -> str:
    """Drop the case, spaces and underscores by which spellings of one label differ."""
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)", "", text.casefold())


NO_TUMOR: Final = "no_tumor"
TUMOR_LABELS: Final = LabelSet(
    ("glioma", "meningioma", "pituitary", NO_TUMOR),
    negative=NO_TUMOR,
    names={"pituitary": "pituitary tumour", NO_TUMOR: "no tumour"},
    aliases={
        "glioma": ("HGG", "LGG", "GBM", "glioblastoma", "high-grade glioma", "low-grade glioma"),
        "pituitary": ("pituitary adenoma",),
        NO_TUMOR: ("healthy", "normal"),
    },
    noun="tumour",
)
"""The bundled model's classes."""

LABELS: Final = TUMOR_LABELS.keys

UNTYPED: Final = "tumor"
"""A dataset label only: a tumour is present and its type is not known."""

SEQUENCE_NAMES: Final = {"t1": "plain T1", "t1c": "contrast T1", "t2": "T2", "flair": "FLAIR"}
SEQUENCES: Final = tuple(SEQUENCE_NAMES)


@dataclass(frozen=True)
class Region:
    """A part of a tumour that a model outlines. Each lies inside the one listed before it.

    Attributes:
        name: Its key.
        meaning: What to call it.
        part: The key of what remains of it without the next region.
        value: What marks that part in an integer mask.
        sequences: Those that show it, the best first.
        code: The part's DICOM code: value, coding scheme and meaning. None if it has none.
    """

    name: str
    meaning: str
    part: str
    value: int
    sequences: tuple[str, ...] = SEQUENCES
    code: tuple[str, str, str] | None = None

    @property
    def is_enhancement(self) -> bool:
        """Whether it shows only with contrast, and so as what is bright on contrast T1."""
        return self.sequences == ("t1c",)


REGIONS: Final = (
    Region(
        "whole", "whole abnormality", "oedema", 2, ("flair", "t2"), ("79654002", "SCT", "Edema")
    ),
    Region("core", "tumour core", "non_enhancing_core", 1, ("t1c", "t1")),
    Region(
        "enhancing",
        "enhancing tumour",
        "enhancing",
        3,
        ("t1c",),
        ("C113842", "NCIt", "Enhancing Lesion"),
    ),
)
"""The regions of the BraTS challenges, outermost first."""


def mask_region(sequence: str | None, regions: Sequence[Region] = REGIONS) -> str | None:
    """Return the region that a binary mask marks: the outermost that the sequence shows.

    A sequence that is not known counts as contrast T1. None if the sequence shows no region.
    """
    return next((one.name for one in regions if (sequence or "t1c") in one.sequences), None)
