"""A loaded model: prepared slices in, raw outputs out."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import ModelError
from tumorsense.models.folder import SPEC, WEIGHTS, locate, read_checked, read_spec

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, at import.

import onnxruntime


@dataclass(frozen=True, eq=False)
class Raw:
    """The network's outputs for one slice. The maps cover the prepared square, more coarsely.

    Attributes:
        logits: One for each of LABELS, not calibrated.
        evidence: Shape (3, rows, columns); each tumour type's Grad-CAM before it is rectified.
        outline: Shape (rows, columns); log-odds of tumour.
        gate: Log-odds that the slice is brain MRI.
        sequence: One logit for each of SEQUENCES.

    A model of the classic recipe has only the first two.
    """

    logits: NDArray[np.float32]
    evidence: NDArray[np.float32]
    outline: NDArray[np.float32] | None = None
    gate: float | None = None
    sequence: NDArray[np.float32] | None = None


class Model:
    """An ONNX Runtime session with its description. Safe to share between threads."""

    def __init__(self, model: str | Path | None = None, threads: int | None = None) -> None:
        self.folder = locate(model)
        self.spec = read_spec(self.folder)
        digest = hashlib.sha256(self.spec.model_dump_json(exclude={"name", "training"}).encode())
        self.identity = f"{self.spec.name}@{digest.hexdigest()[:12]}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(4, usable_cores())
        options.log_severity_level = 3
        installed = onnxruntime.get_available_providers()
        providers = [p for p in ("CUDAExecutionProvider", "CPUExecutionProvider") if p in installed]
        weights = read_checked(self.folder, self.spec, WEIGHTS)
        try:
            self._session = onnxruntime.InferenceSession(weights, options, providers)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"{self.folder / WEIGHTS} cannot be run: {error}") from None
        if self._session.get_inputs()[0].shape[2:] != [self.spec.size] * 2:
            raise ModelError(
                f"{self.folder / SPEC} is damaged: size: it is not that of the weights."
            )
        self._names = [output.name for output in self._session.get_outputs()]

    @property
    def outlines(self) -> bool:
        """Whether the model draws outlines."""
        return "outline" in self._names

    def run(self, images: Sequence[NDArray[np.float32]]) -> list[Raw]:
        """Run one batch of prepared images."""
        outputs = self._session.run(None, {"image": np.stack(images)[:, None]})
        return [
            Raw(**dict(zip(self._names, one, strict=True))) for one in zip(*outputs, strict=True)
        ]


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
