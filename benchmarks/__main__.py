"""Time TumorSense beside its peers, and print a Markdown table: python -m benchmarks [PART...]

It needs the bench extra, and `chromium` on the PATH for the app. Run it on an idle machine.
"""

import argparse
import os
import platform
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import tumorsense
from benchmarks.baselines import Baselines
from benchmarks.datasets import audit, evaluate, train
from benchmarks.inputs import Inputs
from benchmarks.library import peers, python
from benchmarks.measure import HEADER
from benchmarks.services import http
from benchmarks.terminal import cli
from benchmarks.viewer import app
from tumorsense.core.cores import usable_cores
from tumorsense.models.predictor import onnxruntime

PARTS = {part.__name__: part for part in (peers, python, cli, http, app, evaluate, audit, train)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    add("--pictures", type=Path, metavar="DIR", help="use up to 1,000 pictures from this folder")
    add("--volume", type=Path, action="append", default=[], help="use this study; repeatable")
    add("--data", type=Path, help="use this labelled dataset for evaluate, audit and train")
    add("--quick", action="store_true", help="tiny inputs, to see that it runs")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}. The parts are {', '.join(PARTS)}.")

    # Without cached bytecode, which an ordinary install has, a cold start would time the compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    start = monotonic()
    # The servers inherit standard output, and what they print must stay out of the table.
    table = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)
    print(HEADER, file=table)
    with TemporaryDirectory(prefix="tumorsense-bench-") as folder:
        inputs = Inputs(Path(folder), args.quick, args.pictures, args.volume, args.data)
        baselines = Baselines(inputs)
        for name in dict.fromkeys(args.parts or PARTS):
            for line in PARTS[name](inputs, baselines):
                print(line.markdown(), file=table)
    print(
        f"\nModel {tumorsense.Analyzer().model.identity}; {usable_cores()} cores "
        f"({platform.machine()}, {platform.system()}); Python {platform.python_version()}; "
        f"ONNX Runtime {onnxruntime.__version__}. "
        f"Pictures: {args.pictures or 'generated 512 px JPEGs'}. "
        f"Dataset: {args.data or 'generated'}. The run took {monotonic() - start:.0f} s.",
        file=table,
    )


if __name__ == "__main__":
    main()
