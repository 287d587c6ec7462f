"""The findings as counts and sentences, for the terminal and the report alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from tumorsense.audit.findings import Entry, Findings, Picture
from tumorsense.audit.shortcut import FEWEST_PICTURES
from tumorsense.datasets.groups import EARLIER

SPLIT_WORDS = {"train": "training", "val": "validation", "test": "test", "": "no split"}


def summary(findings: Findings) -> dict[str, str]:
    """Return one line on each topic, by its name."""
    files, pictures = findings.files, findings.pictures
    unreadable = sum(file.picture is None for file in files)
    labels = Counter(file.row.label for file in files)
    lines = {
        "Files": f"{len(files):,}, holding {_count(len(pictures), 'distinct picture')}",
        "Labels": ", ".join(f"{label} {count:,}" for label, count in labels.most_common()),
        **_leak_lines(files),
        "Patients in several splits": _patients_line(files),
        "Conflicting labels": _count(sum(not each.label for each in pictures), "picture"),
        "Not brain MRI": _refusal_line(findings),
        "Unreadable": _count(unreadable, "file"),
        "Shortcut score": _shortcut_line(findings),
        "Clean table": _clean_line(pictures),
    }
    if masks := sum(bool(file.fault) for file in files) - unreadable:
        lines["Unreadable"] += f" and {_count(masks, 'mask')}"
    if shared := shared_ids(files):
        name, sources = next(iter(shared.items()))
        lines["IDs in several sources"] = (
            f"{len(shared):,}, such as {name} in {' and '.join(sources)}: a possible leak, "
            "so each is kept together in the clean split"
        )
    return lines


def crossing_patients(files: Iterable[Entry]) -> dict[str, Counter[str]]:
    """Count the files, by split, of each named patient who is in more than one."""
    return _spread(files, lambda file: file.row.person, lambda file: file.row.split or "train")


def shared_ids(files: Iterable[Entry]) -> dict[str, Counter[str]]:
    """Count the files, by source, of each patient ID that is in more than one."""
    return _spread(files, lambda file: file.row.patient, lambda file: file.row.source or "unnamed")


def _spread(
    files: Iterable[Entry], name: Callable[[Entry], str], place: Callable[[Entry], str]
) -> dict[str, Counter[str]]:
    """Count the places of each name that has several, under a name that the report can show."""
    places: dict[str, Counter[str]] = defaultdict(Counter)
    shown: dict[str, str] = {}
    for file in files:
        places[key := name(file)][place(file)] += 1
        if file.row.may_be_dicom:
            shown.setdefault(key, file.shown(key))
    return {
        shown.get(key, key): counts for key, counts in places.items() if key and len(counts) > 1
    }


def _leak_lines(files: list[Entry]) -> dict[str, str]:
    lines = {}
    for split in reversed(EARLIER):
        if leaks := Counter(file.leak for file in files if file.row.split == split):
            total, copies = leaks.total(), leaks["copy"]
            line = f"{copies:,} of {total:,} ({copies / total:.0%}) have a copy in an earlier split"
            if leaks["patient"]:
                line += f", and {leaks['patient']:,} more their patient"
            if leaks["possible"]:
                line += f", and {leaks['possible']:,} more possibly their patient, by the ID"
            if leaks["neighbour"]:
                line += f", and {leaks['neighbour']:,} more a neighbouring slice"
            lines[f"Leaked {SPLIT_WORDS[split]} files"] = line
    return lines or {"Leaked files": "none, since no file is marked val or test"}


def _patients_line(files: list[Entry]) -> str:
    if not (named := {file.row.person for file in files} - {""}):
        return "not known, since none is named; even the clean split may divide one's views"
    line = f"{len(crossing_patients(files)):,} of {len(named):,}"
    if unnamed := sum(not file.row.patient for file in files if file.picture):
        line += f"; none is named for {_count(unnamed, 'file')}, so even the clean split may leak"
    return line


def _refusal_line(findings: Findings) -> str:
    pictures = findings.pictures
    line = _count(sum(bool(each.refusal) for each in pictures), "picture")
    if not findings.gated:
        return f"{line} (by size and colour only, since this model cannot tell)"
    if (checked := sum(each.checked for each in pictures)) < len(pictures):
        return f"{line} among the {checked:,} most unusual; --check-all looks at every one"
    return line


def _clean_line(pictures: list[Picture]) -> str:
    kept = [picture for picture in pictures if picture.clean_split]
    counts = Counter(picture.clean_split for picture in kept)
    line = ", ".join(f"{counts[split]:,} {SPLIT_WORDS[split]}" for split in ("train", *EARLIER))
    if all(picture.splits == {"train"} for picture in kept):
        return line
    moved = sum(picture.splits != {picture.clean_split} for picture in kept)
    return f"{line}; as given" + (f", but for {moved:,} that leaked" if moved else "")


def _shortcut_line(findings: Findings) -> str:
    if (score := findings.shortcut) is None:
        return f"none: it needs {FEWEST_PICTURES} usable pictures, two labels and two patients"
    return (
        f"{score.accuracy:.0%} accuracy from size, format and border alone; "
        f"guessing the commonest label gives {score.baseline:.0%}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
