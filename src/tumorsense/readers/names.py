"""What the names of files and series say."""

import re
from collections import Counter

_VOLUME_SUFFIX = re.compile(r"\.(nii|nrrd|mha|mhd|n?hdr)(\.[^/\\]*)?$", re.IGNORECASE)
_SCAN_SUFFIX = re.compile(
    r"\.(jpe?g|jfif|png|tiff?|bmp|webp|gif|dcm|dicom|ima|nii(\.gz)?|nrrd|mha|zip)$", re.IGNORECASE
)
_LABEL_MAP = (
    r"[ad]?seg|segm|segmentation|(brain|tumou?r|lesion)?mask|labels?|labelmap|roi|gtv?|truth"
)
_SEQUENCE = (
    r"(ce-[a-z0-9]+_|ce?)?(t1[wn]?([-_ ]?mprage)?|mprage)"
    r"([-_+ ]{0,2}(ce|c\+?|gd|gad[a-z]*|km|contrast|(post|pre)([-_ ]?(contrast|gd|gad))?))?"
    r"|(t2[-_]?)?flair|t2[wf]?|pd|swi|dwi|adc|bold|asl"
)
_ENDS_AS_LABEL_MAP = re.compile(rf"(?<![a-z])({_LABEL_MAP})$")
_ROLE = re.compile(rf"(?<![a-z0-9])({_SEQUENCE}|{_LABEL_MAP})(?![a-z0-9])")
_PLANE = re.compile(r"[-_ ]?(?<![a-z0-9])(ax|axial|tra|sag|sagittal|cor|coronal|3d)(?![a-z0-9])")
_SYSTEM = ("__macosx", "thumbs.db", "desktop.ini", ".ds_store")
_TEMPORARY = re.compile(r"tmp|temp|part|incom|stag|load|transfer", re.IGNORECASE)
_SLICE = re.compile(r"\.(dcm|dicom|ima)(\.|$)|^[^.]*\d[^.]*$|\.\d+$|^\..*\d", re.IGNORECASE)
_RESULT = re.compile(r"_ts-[0-9a-f]{8}(-\d+)?_[a-z.]+$")
_ARCHIVE = re.compile(
    r"\.(tar|tgz|7z|rar|(tar|dcm|ima|nii)\.(gz|bz2|xz|zst)|crdownload|z\d\d)$"
    r"|\.(zip|tar\.gz|tgz|7z|rar)\.(\d+|\w*part\w*|download|te?mp)$",
    re.IGNORECASE,
)
_JOURNAL = re.compile(r"tumorsense(\.\d+)?\.jsonl")
_SUMMARY = re.compile(r"index(\.\d+)?\.html|lesions(\.\d+)?\.csv")


def result_mark(digest: str) -> str:
    """Return the part of an output's name that `is_result` knows it by."""
    return f"_ts-{digest[:8]}"


def is_journal(name: str) -> bool:
    """Whether a file is the one that marks a folder as written by `predict --out`."""
    return bool(_JOURNAL.fullmatch(name))


def is_result(name: str, beside_journal: bool = False) -> bool:
    """Whether a file or folder is named as `predict --out` names its own."""
    if beside_journal and _SUMMARY.fullmatch(name):
        return True
    return is_journal(name) or bool(_RESULT.search(name))


def is_hidden(name: str) -> bool:
    """Whether a file or folder is hidden, or an operating system's own."""
    return name.startswith(".") or name.lower() in _SYSTEM


def may_be_in_transit(name: str, folder: bool) -> bool:
    """Whether a hidden file or folder may be a copy in progress, as rsync and others leave."""
    if name.startswith("._") or name.lower() in _SYSTEM:
        return False
    return not folder or bool(_TEMPORARY.search(name))


def is_other_archive(name: str) -> bool:
    """Whether the extension is that of an archive, a piece of one, or a compressed scan."""
    return bool(_ARCHIVE.search(name))


def may_be_slice(name: str, head: bytes) -> bool:
    """Whether a file may be DICOM whose copy has only begun: numbered, and not past a preamble."""
    return bool(_SLICE.search(base_name(name))) and not head.strip(b"\0DICM")


def claims_to_be_volume(name: str, empty: bool) -> bool:
    """Whether the extension is a volume's. A copy that is still `empty` may have added its own."""
    return bool(_VOLUME_SUFFIX.search(base_name(name))) and (empty or claims_to_be_scan(name))


def claims_to_be_scan(name: str) -> bool:
    """Whether the extension promises a scan, so that failing to read it is an error."""
    return bool(_SCAN_SUFFIX.search(name))


def is_label_map(name: str) -> bool:
    """Whether a volume is named as a segmentation is."""
    return bool(_ENDS_AS_LABEL_MAP.search(stem(name).lower()))


def split_role(name: str) -> tuple[str, str]:
    """Split a volume's name into its case and its role: `A_t1ce.nii` gives `a_` and `t1ce`.

    The volumes of one study have the same case. A name with no role is a case of its own.
    """
    text = stem(name).lower()
    roles = list(_ROLE.finditer(text))
    if not roles:
        return name, ""
    case = text[: roles[-1].start()] + text[roles[-1].end() :]
    return _PLANE.sub("", case), roles[-1].group()


def base_name(name: str) -> str:
    """Return the last part of a path, with either kind of slash."""
    return name.replace("\\", "/").rpartition("/")[2]


def unique(name: str, taken: Counter[str]) -> str:
    """Return the name, numbered if it has been handed out before."""
    taken[name] += 1
    return name if taken[name] == 1 else unique(f"{name} ({taken[name]})", taken)


def stem(name: str) -> str:
    """Return a volume's base name without its extension, or the dot that hides a copy of it."""
    return _VOLUME_SUFFIX.sub("", base_name(name)).removeprefix(".")
