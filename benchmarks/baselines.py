"""The times that targets refer to. Each is measured once in a run, when it is first needed."""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

import tumorsense
from benchmarks.inputs import Inputs
from benchmarks.measure import Finished, run_command, typical
from tumorsense.core.cores import usable_cores
from tumorsense.models.predictor import onnxruntime  # With its telemetry off.

_PEERS = Path(__file__).with_name("peers")


def whole_result(path: Path) -> tumorsense.Analysis:
    """Analyse a file and draw its maps, which would otherwise wait until asked for."""
    analysis = tumorsense.analyze(path)
    _ = analysis.heatmap, analysis.mask
    return analysis


@dataclass
class Baselines:
    inputs: Inputs

    @cached_property
    def python(self) -> float:
        """Our warm seconds from a picture file to its class, heatmap and outline."""
        pictures = self.inputs.pictures(self.inputs.count(200))
        typical(whole_result, pictures[:10])
        return typical(whole_result, pictures)

    @cached_property
    def resnet(self) -> float:
        """ResNet-50's warm seconds from a picture file to its class, on as many threads as ours."""
        weights = self.inputs.folder / "resnet50.onnx"
        run_command(sys.executable, _PEERS / "export_resnet.py", weights)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(4, usable_cores())
        session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

        def classify(path: Path) -> None:
            picture = np.asarray(Image.open(path).convert("RGB").resize((224, 224)), np.float32)
            session.run(None, {"image": picture.transpose(2, 0, 1)[None] / 255})

        pictures = self.inputs.pictures(self.inputs.count(50))
        typical(classify, pictures[:3])
        return typical(classify, pictures)

    @cached_property
    def grad_cam_warm(self) -> float:
        """The pytorch-grad-cam script's seconds for each picture after its first."""
        run = self._grad_cam(self.inputs.count(8))
        return median(float(line.split()[1]) for line in run.lines[1:])

    @cached_property
    def grad_cam_cold(self) -> Finished:
        """That script's run on one picture, with its files in the disk cache, as ours are."""
        _ = self.grad_cam_warm
        return self._grad_cam(1)

    def _grad_cam(self, count: int) -> Finished:
        script = _PEERS / "grad_cam_script.py"
        return run_command(sys.executable, script, *self.inputs.pictures(count))
