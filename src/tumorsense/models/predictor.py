"""A loaded model: prepared slices in, the networks' outputs out."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.cores import usable_cores
from tumorsense.core.errors import ModelError
from tumorsense.models.folder import SPEC, describe, read_checked
from tumorsense.models.locate import locate
from tumorsense.models.spec import Network, Spec

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, at import.

import onnxruntime


@dataclass(frozen=True, eq=False)
class Outputs:
    """A network's outputs for one slice. The maps cover the prepared square, more coarsely.

    Attributes:
        logits: One for each label, not calibrated.
        evidence: Shape (type, rows, columns); each type's Grad-CAM before it is rectified.
        outline: Shape (rows, columns); log-odds of a finding. It says where findings are.
        gate: Log-odds that the slice is brain MRI.
        sequence: One logit for each of the description's sequences.
        regions: Shape (region, rows, columns); log-odds of each of the description's regions.
            They say how far a finding reaches.
        features: A summary of the slice, on which a new head can be fitted.

    Only the first two are required.
    """

    logits: NDArray[np.float32]
    evidence: NDArray[np.float32]
    outline: NDArray[np.float32] | None = None
    gate: float | None = None
    sequence: NDArray[np.float32] | None = None
    regions: NDArray[np.float32] | None = None
    features: NDArray[np.float32] | None = None


class Predictor(Protocol):
    """Runs one network."""

    @property
    def outputs(self) -> Collection[str]:
        """The fields of Outputs that it fills."""

    def run(self, images: Sequence[NDArray[np.float32]]) -> list[Outputs]:
        """Run prepared images."""


class OnnxPredictor:
    """An ONNX Runtime session whose outputs are taken by name. Others in the file are ignored."""

    def __init__(self, folder: Path, spec: Spec, network: Network, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Slices run one at a time, and fixed shapes let more of the graph be folded.
        options.add_free_dimension_override_by_name("batch", 1)
        installed = onnxruntime.get_available_providers()
        providers = [p for p in ("CUDAExecutionProvider", "CPUExecutionProvider") if p in installed]
        weights = read_checked(folder, spec, network.file)
        try:
            self._session = onnxruntime.InferenceSession(weights, options, providers)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"{folder / network.file} cannot be run: {error}") from None
        shapes = {output.name: output.shape for output in self._session.get_outputs()}
        wanted = {*(network.outputs or shapes), "logits", "evidence"}
        self.outputs = [field.name for field in fields(Outputs) if field.name in wanted]
        if self._session.get_inputs()[0].shape[2:] != [network.size] * 2:
            raise ModelError(f"{folder / SPEC} is damaged: size: it is not that of the weights.")
        counts = {
            "logits": len(spec.labels.keys),
            "evidence": len(spec.labels.types),
            "sequence": len(spec.sequences),
            "regions": len(spec.regions),
        }
        for name in self.outputs:
            if name not in shapes:
                raise ModelError(f"{folder / network.file} has no output named {name}.")
            length = shapes[name][1] if name in counts and shapes[name][1:] else None
            if isinstance(length, int) and length != counts[name]:
                raise ModelError(
                    f"{folder / SPEC} is damaged: it describes {counts[name]} entries of "
                    f"the output {name}, and the weights give {length}."
                )

    def run(self, images: Sequence[NDArray[np.float32]]) -> list[Outputs]:
        """Run prepared images one by one.

        An int8 network scales its activations per call, so in a batch one slice would sway
        another's answer. On a CPU a batch is no faster.
        """
        runs = (self._session.run(self.outputs, {"image": image[None, None]}) for image in images)
        return [
            Outputs(**{n: v[0] for n, v in zip(self.outputs, run, strict=True)}) for run in runs
        ]


class Model:
    """A model folder's description and networks. Safe to share between threads.

    Args:
        model: A model folder, or `hf://owner/name`. The bundled model if None.
        threads: Cores for one inference. Up to four if None.
        predictors: To run in place of the folder's networks, one for each.
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        threads: int | None = None,
        predictors: Sequence[Predictor] = (),
    ) -> None:
        self.folder = locate(model)
        self.spec, self.identity = describe(self.folder)
        self.predictors: Sequence[Predictor] = predictors or [
            OnnxPredictor(self.folder, self.spec, network, threads or min(4, usable_cores()))
            for network in self.spec.networks
        ]

    def gives(self, output: str) -> bool:
        """Say whether every network has an output."""
        return all(output in predictor.outputs for predictor in self.predictors)

    @property
    def outlines(self) -> bool:
        """Whether the model draws outlines."""
        return self.gives("outline")

    def run(self, images: Sequence[NDArray[np.float32]]) -> list[Outputs]:
        """Run prepared images through the most accurate network."""
        return self.predictors[-1].run(images)
