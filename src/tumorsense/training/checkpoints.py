"""The working folder of a run: who holds it, and whether it is the same run as before."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from lightning.pytorch.plugins.io import TorchCheckpointIO

from tumorsense.core.errors import ModelError
from tumorsense.core.files import replacing, write_whole
from tumorsense.models.folder import SPEC, require_empty

CHECKPOINTS = "checkpoints"
LAST, BEST, FITTED = "last.ckpt", "best.ckpt", "fitted.pt"
SLICES = "slices.bin"
_SETTINGS, _LOCK = "settings.sha256", "lock"


class WholeFiles(TorchCheckpointIO):
    """Replaces a checkpoint in one step, so that a kill cannot leave half of one.

    Lightning's own writer copies from the temporary folder when that is on another disk.
    """

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        with replacing(Path(path)) as file:
            torch.save(checkpoint, file)


@contextmanager
def working_folder(out: Path, settings: object, inputs: Sequence[Path]) -> Iterator[Path]:
    """Hold `out` for one run, and yield a folder in it that outlives the run only if it can resume.

    Args:
        settings: Plain data. With the content of `inputs`, it says which run this is.
        inputs: The files and folders that the run reads.
    """
    work = out / CHECKPOINTS
    if (out / SPEC).exists() or not any((work / name).exists() for name in (_SETTINGS, _LOCK)):
        require_empty(out)
    digest, created = _digest(settings, inputs), not out.exists()
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / _LOCK, blocking=False).acquire()
    except Timeout:
        raise ModelError(f"Another run is training into {out}. Choose another --out.") from None
    try:
        with lock:
            if resumable(work) and (work / _SETTINGS).read_text() != digest:
                raise ModelError(
                    f"{out} holds an unfinished run with other data or settings. "
                    "Repeat that command to resume it, or choose another --out."
                )
            write_whole(work / _SETTINGS, digest)
            (work / SLICES).unlink(missing_ok=True)
            yield work
    finally:
        (work / SLICES).unlink(missing_ok=True)
        if (out / SPEC).exists() or not resumable(work):
            shutil.rmtree(work)
            if created and not any(out.iterdir()):
                out.rmdir()


def resumable(work: Path) -> bool:
    """Whether a working folder holds any fitting."""
    return (work / _SETTINGS).exists() and any(
        path.name in (LAST, FITTED) for path in work.rglob("*")
    )


def _digest(settings: object, inputs: Sequence[Path]) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for given in inputs:
        for path in sorted(given.rglob("*")) if given.is_dir() else [given]:
            with suppress(OSError), path.open("rb") as file:  # Reading it later names the cause.
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
