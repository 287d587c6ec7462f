"""The peers, and TumorSense called from Python."""

from collections.abc import Iterator

from benchmarks.baselines import Baselines, whole_result
from benchmarks.inputs import Inputs
from benchmarks.measure import Line, Target, typical


def peers(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    yield Line("ResNet-50, ONNX Runtime", "a picture: class only", base.resnet)
    yield Line("pytorch-grad-cam", "a picture: class, heatmap", base.grad_cam_warm)
    cold = base.grad_cam_cold
    job = "cold start to first result"
    yield Line("pytorch-grad-cam", job, cold.first_line_seconds, megabytes=cold.megabytes)


def python(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    faster = Target("at least {}× as fast as ResNet-50", 6, base.resnet / base.python, True)
    yield Line("Python", "a picture: class, heatmap, outline", base.python, targets=(faster,))
    large = inputs.enlarged(inputs.count(12), 2048)
    yield Line("Python", "a 2,048 px picture", typical(whole_result, large))
    for volume in inputs.volumes:
        # The answer is shown, since a finding is read more closely and a refusal less.
        label = whole_result(volume.path).label
        job = f"{volume.title} ({label or 'refused'})"
        seconds = typical(whole_result, [volume.path] * (3 if volume.passes else 1))
        passes = Target("at most {} ResNet-50 passes", volume.passes, seconds / base.resnet)
        yield Line("Python", job, seconds, targets=(passes,) if volume.passes and label else ())
