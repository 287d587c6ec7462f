"""Which volume files are one study, by the ways in which people and programs name them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tumorsense.readers import names

DATASET = "dataset.json"
"""Where nnU-Net and the Medical Segmentation Decathlon name their channels."""
LABEL_MAP = "It is a label map."

_BIDS = re.compile(r"sub-([a-zA-Z0-9+]+)(?:_ses-([a-zA-Z0-9+]+))?_((?:[a-z]+-[^_]+_)*)(.+)")
_BIDS_TYPES = ("anat", "dwi", "func", "perf", "fmap", "pet")
# Folder and protocol, the study's date and time, and the series number with any suffix.
_DCM2NIIX = re.compile(r"(.+)_(\d{14})_(\d+[a-z]*(?:_\w+)?)")
_CHANNEL = re.compile(r"(.+)_000(\d)")
_MOST_CHANNELS = 4  # Without a sign of nnU-Net, more are taken for numbered patients.


class Case(NamedTuple):
    """What the volumes of one study share.

    Attributes:
        folder: Where they are. For BIDS, the session's folder.
        key: What their names have in common.
        subject: The BIDS label.
        session: The BIDS label.
        date: The digits of the study's date, if their names hold it.
    """

    folder: str
    key: str
    subject: str | None = None
    session: str | None = None
    date: str = ""


def cases_of(paths: Iterable[str]) -> dict[str, Case]:
    """Return the case of each volume in one folder."""
    stems = {path: names.stem(path) for path in paths}
    cases = {path: _by_itself(path, stem) for path, stem in stems.items()}
    families: dict[Case, list[str]] = defaultdict(list)
    for path, case in cases.items():
        channel = None if case.date or case.subject else _CHANNEL.fullmatch(stems[path])
        families[Case(case.folder, f"{channel[1]}_000") if channel else case].append(path)
    for family, members in families.items():
        own = [stems[path] for path in members]
        if family.date:
            words = _patient_words(own)
            keys = ["_".join([*stem.split("_")[:words], family.key]) for stem in own]
            cases |= {m: family._replace(key=key) for m, key in zip(members, keys, strict=True)}
        elif family != cases[members[0]] and _are_channels(own, family.folder):
            cases |= dict.fromkeys(members, family)
    return cases


def role(name: str, channels: Sequence[str]) -> str:
    """Return the part of a volume's name that tells it from the others of its study."""
    stem = names.stem(name)
    if bids := _BIDS.fullmatch(stem):
        return "".join(re.findall(r"(?<![a-z])ce-[^_]+_|(?:post|gad|gd)_", bids[3])) + bids[4]
    if converted := _DCM2NIIX.fullmatch(stem):
        return converted[1].partition("_")[2]
    if (channel := _CHANNEL.fullmatch(stem)) and int(channel[2]) < len(channels):
        return channels[int(channel[2])]
    return names.split_role(name)[1]


def is_one_of_planes(name: str) -> bool:
    """Whether dcm2niix split it from a series whose slices lie in several planes."""
    return bool(re.search(r"_i\d{5}$", names.stem(name)))


def sidecar_name(path: str) -> str:
    """Return the path at which a volume's JSON sidecar would be."""
    return f"{path.removesuffix(names.base_name(path))}{names.stem(path)}.json"


def bids_name(subject: str, session: str | None) -> str:
    """Return `sub-01_ses-2`."""
    return f"sub-{subject}" + (f"_ses-{session}" if session else "")


def _by_itself(path: str, stem: str) -> Case:
    folder = os.path.split(path)[0]
    if bids := _BIDS.fullmatch(stem):
        above, last = os.path.split(folder)
        # What follows the entities is one word in BIDS. More may tell one visit from another.
        rest = names.split_role(bids[4])[0].strip("_") if "_" in bids[4] else ""
        return Case(above if last in _BIDS_TYPES else folder, rest, bids[1], bids[2])
    if converted := _DCM2NIIX.fullmatch(stem):
        return Case(folder, converted[2], date=converted[2][:8])
    return Case(folder, names.split_role(path)[0])


def _patient_words(stems: list[str]) -> int:
    """Count the leading words that tell apart patients to whom an anonymiser gave one date.

    A study has each series number once.
    """
    parts = [(stem.split("_"), _DCM2NIIX.sub(r"\3", stem)) for stem in set(stems)]
    for count in range(1, max(len(words) for words, _ in parts)):
        if max(Counter((*words[:count], series) for words, series in parts).values()) == 1:
            return count
    return 1


def _are_channels(stems: list[str], folder: str) -> bool:
    """Tell `BRATS_001_0000` and its like from patients who are numbered from `0000`."""
    if names.base_name(folder).startswith("imagesT"):
        return True
    numbers = sorted(int(stem[-1]) for stem in set(stems))
    numbered = any(map(str.isdigit, stems[0][:-5]))
    return numbers == list(range(len(numbers))) and numbered and len(numbers) <= _MOST_CHANNELS
