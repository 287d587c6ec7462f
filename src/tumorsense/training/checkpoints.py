"""Checkpoints, and telling a run to resume from a folder that must be left alone."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from tumorsense.core.errors import ModelError
from tumorsense.models.folder import require_empty

CHECKPOINTS = "checkpoints"
LAST, BEST = "last.ckpt", "best.ckpt"
_SETTINGS = "settings.sha256"


class WholeFiles(TorchCheckpointIO):
    """Replaces a checkpoint in one step, so that a kill cannot leave half of one.

    Lightning's own writer copies from the temporary folder when that is on another disk.
    """

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        draft = Path(f"{path}.part")
        with draft.open("wb") as file:
            torch.save(checkpoint, file)
        draft.replace(path)


def check_folder(out: Path, settings: object) -> bool:
    """Return whether the folder holds this same run, unfinished. Anything else is an error."""
    mark = out / CHECKPOINTS / _SETTINGS
    if not mark.exists():
        require_empty(out)
        return False
    if not (out / CHECKPOINTS / LAST).exists() and len([*out.iterdir()]) == 1:
        return False  # It ended before its first checkpoint, so there is nothing to lose.
    if mark.read_text() != _digest(settings):
        raise ModelError(
            f"{out} holds an unfinished run with other data or settings. "
            "Repeat that command to resume it, or choose another --out."
        )
    return True


def begin(out: Path, settings: object) -> None:
    """Mark the folder as this run's."""
    (out / CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    (out / CHECKPOINTS / _SETTINGS).write_text(_digest(settings))


def _digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
