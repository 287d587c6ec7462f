"""The HTTP API, started on loopback and used as a client would."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.baselines import Baselines
from benchmarks.inputs import Inputs, Volume
from benchmarks.measure import Line, Target, timed, typical
from scripts.load_check import connect, started_server


def http(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    python, pictures = base.python, inputs.pictures(inputs.count(200))
    with started_server() as (url, _), connect(url) as client:

        def post(path: Path, mask: bool = False) -> None:
            with path.open("rb") as file:
                reply = client.post("/v1/analyze", files={"file": file}, params={"mask": mask})
            reply.raise_for_status()

        typical(post, pictures[:10])
        seconds = typical(post, pictures)
        within = Target("at most {}× the Python time", 1.5, seconds / python)
        yield Line("HTTP", "a picture", seconds, targets=(within,))
        yield Line("HTTP", "a picture, with its mask", typical(lambda p: post(p, True), pictures))
        for volume in _uploadable(inputs):
            yield Line("HTTP", volume.title, timed(post, volume.path))


def _uploadable(inputs: Inputs) -> list[Volume]:
    return [volume for volume in inputs.volumes if volume.path.is_file()]
