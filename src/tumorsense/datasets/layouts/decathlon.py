"""A task of the Medical Segmentation Decathlon, or an nnU-Net dataset: `dataset.json` and cases."""

import json
import re
from collections import defaultdict
from pathlib import Path

from tumorsense.core.errors import DataError
from tumorsense.core.labels import UNTYPED
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.cases import brats_label, named_patient
from tumorsense.datasets.masks import labels_from_masks
from tumorsense.datasets.names import SEQUENCE_NAMES
from tumorsense.datasets.problems import raise_any
from tumorsense.datasets.rows import Row
from tumorsense.readers.mask_labels import DATASET_JSON
from tumorsense.readers.names import claims_to_be_scan, is_hidden

_CHANNEL = re.compile(r"(.+)_(\d{4})")
_ENDING = re.compile(r"\.(nii\.gz|\w+)$")


def is_decathlon(folder: Path) -> bool:
    """Whether a folder has a `dataset.json` with training images beside it."""
    return (folder / DATASET_JSON).is_file() and (folder / "imagesTr").is_dir()


def decathlon_rows(root: Path, labeller: Labeller) -> list[Row]:
    """Return a row for each image file that has a mask. `imagesTs` is the test split if it has any.

    These sets have no classes, so a case's mask says whether it has a tumour.
    """
    channels, about = _declared(root / DATASET_JSON)
    found, problems = [], []
    for suffix, split in (("Tr", "train"), ("Ts", "test")):
        masks = _files(root / f"labels{suffix}")
        cases = defaultdict(list)
        for stem, path in _files(root / f"images{suffix}").items():
            match = None if stem in masks else _CHANNEL.fullmatch(stem)
            case, channel = (match[1], int(match[2])) if match else (stem, 0)
            cases[case].append(
                (path, channels.get(channel, "") if match or len(channels) == 1 else "")
            )
        for case, images in cases.items():
            if case in masks:
                found += [(*image, masks[case], case, split) for image in images]
            elif masks or split == "train":
                problems.append(f"{images[0][0]} has no mask in labels{suffix}.")
    raise_any(problems if found or problems else [f"{root / 'imagesTr'} holds no scans."])
    names = labels_from_masks(mask for _, _, mask, _, _ in found)
    kinds = [kind for kind in ("glioma", "meningioma") if kind in about]
    divided = any(split == "test" for *_, split in found)
    rows = []
    for path, sequence, mask, case, split in found:
        name = names[mask]
        if name == UNTYPED:
            name = brats_label(Path(case)) or (kinds[0] if len(kinds) == 1 else UNTYPED)
        if label := labeller.label(name):
            patient = named_patient(Path(case)) or case
            rows.append(Row(path, label, mask, patient, sequence=sequence, split=split * divided))
    return rows


def _declared(path: Path) -> tuple[dict[int, str], str]:
    """Return each channel's sequence, and what the set calls itself."""
    try:
        fields = json.loads(path.read_bytes())
        names = fields.get("channel_names") or fields["modality"]
        channels = {int(at): SEQUENCE_NAMES.find(name) or "" for at, name in names.items()}
        return channels, f"{fields.get('name')} {fields.get('description')}".lower()
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        raise DataError(f"{path} cannot be read as JSON with channel_names or modality.") from None


def _files(folder: Path) -> dict[str, Path]:
    """Return a folder's scans by their names without the ending."""
    paths = (path for path in sorted(folder.glob("*")) if not is_hidden(path.name))
    return {_ENDING.sub("", path.name): path for path in paths if claims_to_be_scan(path.name)}
