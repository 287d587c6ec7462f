"""What the values of a mask mean. Datasets and `measure` both decode them here."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError, ReadError

type Masks = dict[str, NDArray[np.bool_]]
"""The regions that a mask shows, among `whole`, `core` and `enhancing`. Each holds the next."""

DATASET_JSON = "dataset.json"

# By part, the regions that it lies in. `whole` and `tumor` are outlines that are not divided.
_PARTS = {
    "oedema": ("whole",),
    "non_enhancing": ("whole", "core"),
    "enhancing": ("whole", "core", "enhancing"),
    "core": ("whole", "core"),
    "whole": ("whole",),
    "tumor": (),
    "other": (),
}
# The first that is found in a name's letters wins.
_PART_NAMES = {
    "other": r"background|ignore|cavity|resection|^(rc|other)$",
    "oedema": r"edema|hyperintens|peritumo|infiltrat|^(ed|snfh)$",
    "non_enhancing": r"(non?|not|un)(contrast)?enhanc|necro|cyst|^(ncr(net)?|netc?)$",
    "enhancing": r"enhanc|^et$",
    "whole": r"whole|flair|^wt$",
    "core": r"core|^tc$",
    "tumor": r"tumou?r|lesion|oma|metasta|cancer|foreground|^(gtv|mass|mets?)$",
}
_PRESETS = {
    "brats": "1=non_enhancing,2=oedema,3=enhancing,4=enhancing",
    "decathlon": "1=oedema,2=non_enhancing,3=enhancing",
}
# Decathlon's files are BRATS_001, and BraTS-PED numbers its parts differently, so neither is here.
_BY_FILE_NAME = {
    r"brats(\d\d|20\d\d)_.*seg|.*_regions": _PRESETS["brats"],
    r"brats-(gli|men|met|ssa|goat)-[\d-]+seg": "1=non_enhancing,2=oedema,3=enhancing,4=other",
}
_MOST_LABELS = 5
_ADVICE = (
    "Give --labels brats, --labels decathlon, or each value's part, "
    "as in --labels 1=necrosis,2=oedema,3=enhancing."
)


@dataclass(frozen=True)
class MaskLabels:
    """The part of a tumour that each value marks. `parse` reads its `str` back."""

    parts: tuple[tuple[int, str], ...]

    @classmethod
    def parse(cls, given: str | Mapping[int, str]) -> MaskLabels:
        """Read `brats`, `decathlon`, the path of a `dataset.json`, or `1=oedema,2=core`."""
        if not isinstance(given, str):
            return cls(tuple(sorted((int(v), _part(name)) for v, name in given.items() if int(v))))
        if given.lower().endswith(".json"):
            return cls.declared(Path(given))
        names: dict[int, str] = {}
        for pair in re.split("[,;]", _PRESETS.get(given.strip().lower(), given)):
            value, name = sorted(pair.replace(":", "=").partition("=")[::2], key=_is_name)
            if _is_name(value) or not _is_name(name) or int(value) in names:
                raise DataError(f"{given!r} does not say what a mask's values mean. {_ADVICE}")
            names[int(value)] = name
        return cls.parse(names)

    @classmethod
    def declared(cls, path: Path) -> MaskLabels:
        """Read the labels of a Decathlon or nnU-Net `dataset.json`, overlapping regions too."""
        try:
            labels = json.loads(path.read_bytes())["labels"]
            if not any(map(_is_name, labels)):  # Decathlon and nnU-Net 1 put the value first.
                return cls.parse({int(value): str(name) for value, name in labels.items()})
            sets = {name: np.ravel(values).astype(int).tolist() for name, values in labels.items()}
            # The smallest region that holds a value names it, less the regions inside it.
            parts = {
                v: _part(n) for n in sorted(sets, key=lambda n: -len(sets[n])) for v in sets[n]
            }
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            raise DataError(f"{path} cannot be read as a dataset.json with labels.") from None
        named = set(parts.values())
        rest = {"whole": "oedema"} if "core" in named else {}
        rest |= {"core": "non_enhancing"} if "enhancing" in named else {}
        return cls.parse({value: rest.get(part, part) for value, part in parts.items()})

    @classmethod
    def implied(cls, mask: Path) -> MaskLabels | None:
        """Return what a mask's `dataset.json`, or else its BraTS file name, says."""
        folder = mask.absolute().parent
        if folder.name.startswith("labelsT") and (folder.parent / DATASET_JSON).is_file():
            return cls.declared(folder.parent / DATASET_JSON)
        stem = re.sub(r"\.(nii(\.gz)?|nrrd|mha)$", "", mask.name.lower())
        known = (text for name, text in _BY_FILE_NAME.items() if re.fullmatch(name, stem))
        return next(map(cls.parse, known), None)

    def regions(self, region: str) -> dict[str, list[int]]:
        """Return the values of each region that these parts can show. `tumor` marks `region`."""
        named = {part for _, part in self.parts}
        if named - {"other"} == {"tumor"}:
            return {region: [value for value, part in self.parts if part == "tumor"]}
        is_whole = "oedema" not in named and ("core" in named or region == "whole")
        outline = "whole" if is_whole else "core"
        parts = {value: outline if part == "tumor" else part for value, part in self.parts}
        named = set(parts.values())
        known = {
            "whole": {"oedema", "whole"} & named,
            "core": {"non_enhancing", "core"} & named or {"oedema", "enhancing"} <= named,
            "enhancing": "enhancing" in named,
        }
        return {
            name: [value for value, part in parts.items() if name in _PARTS[part]]
            for name in known
            if known[name]
        }

    def __str__(self) -> str:
        return ",".join(f"{value}={part}" for value, part in self.parts)


def decode_mask(
    values: NDArray[Any], path: Path, labels: MaskLabels | None = None, region: str = "core"
) -> Masks:
    """Return the regions that a mask shows, or raise ReadError if its values are ambiguous.

    Args:
        values: As `read_mask` gives them.
        path: The mask's file. Its name or its `dataset.json` stand in for missing `labels`.
        labels: What the user says that the values mean.
        region: What a binary mask marks.
    """
    found = np.unique(values[values > 0]).tolist()
    if not found and values.any():
        raise ReadError(f"The mask {path} holds only negative values. Mark the tumour with 1.")
    try:
        labels = labels or MaskLabels.implied(path)
    except DataError as error:
        raise ReadError(str(error)) from None
    if labels is None and found in ([1, 4], [2, 4], [1, 2, 4]):  # Only BraTS skips 3.
        labels = MaskLabels.parse("brats")
    listed = ", ".join(f"{value:g}" for value in found[:8])
    if labels and set(found) <= {value for value, _ in labels.parts}:
        if {3, 4} <= set(found) and labels == MaskLabels.parse("brats"):
            raise ReadError(
                f"The mask {path} holds both 3 and 4, whose meanings differ between the years of "
                "BraTS. Name each value, as in --labels 1=necrosis,2=oedema,3=enhancing,4=cavity."
            )
        if not (regions := labels.regions(region)):
            raise ReadError(f"No value of the mask {path} is a tumour: its labels are {labels}.")
        return {name: np.isin(values, inside) for name, inside in regions.items()}
    if labels and len(said := labels.regions(region)) == 1:
        (region,) = said  # White, or a soft edge, stands for the one value that they name.
    if len(found) <= 1 and (not labels or found == [255]):
        return {region: values > 0}
    if len(found) > _MOST_LABELS and _is_shaded(values, found[-1]):
        raise ReadError(f"{path} looks like a scan, not a mask. Give the file with the outline.")
    if len(found) > 1 and _is_soft(values, found):
        return {region: values > found[-1] / 2}
    if labels:
        raise ReadError(f"The mask {path} holds {listed}, but its labels are {labels}. {_ADVICE}")
    raise ReadError(
        f"The mask {path} holds {listed}, and datasets give these different meanings. {_ADVICE}"
    )


def _is_shaded(values: NDArray[Any], top: float) -> bool:
    """Whether middling values fill more than an edge does. Probabilities may, and end at 1."""
    middling = np.count_nonzero((values > 0.1 * top) & (values < 0.75 * top))
    full = int(np.count_nonzero(values >= 0.75 * top))
    return top > 1 and int(middling) > max(0.05 * values.size, 2 * full)


def _is_soft(values: NDArray[Any], found: list[float]) -> bool:
    """Whether the lesser values are those of a blurred edge, JPEG noise or a probability."""
    from scipy.ndimage import binary_erosion

    if 1 < found[-1] < 128:
        return False
    return (
        len(found) > _MOST_LABELS or not binary_erosion((values > 0) & (values < found[-1])).any()
    )


def _is_name(text: str) -> bool:
    return not text.strip().isdecimal()


def _part(name: str) -> str:
    word = re.sub(r"[\W_]", "", name.lower())
    for part, pattern in _PART_NAMES.items():
        if re.search(pattern, word):
            return part
    raise DataError(
        f"{name.strip()!r} is not a known part of a tumour. "
        f"With --labels, call each value one of {', '.join(_PARTS)}."
    )
