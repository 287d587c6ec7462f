"""The commands that read a dataset. Every time but the fitting's includes starting the command."""

from collections.abc import Iterator
from math import ceil

from benchmarks.baselines import Baselines
from benchmarks.inputs import Inputs
from benchmarks.measure import TUMORSENSE, Line, run_command, scales
from tumorsense.models.folder import BUNDLED, read_spec

_SPLITS = ("train", "train", "train", "train", "val")


def evaluate(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    return _small_and_large(inputs, "evaluate", ("test",))


def audit(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    return _small_and_large(inputs, "audit", _SPLITS)


def train(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    """Fit the bundled model's network from random weights for a set time, and count the slices."""
    table, rows = inputs.table(40 if inputs.quick else 320, _SPLITS)
    bundled, out = read_spec(BUNDLED), inputs.folder / "model"
    seconds = 1 if inputs.quick else 15
    network = "--recipe", bundled.recipe, "--size", bundled.size, "--no-pretrained"
    budget = "--epochs", 1000, "--minutes", seconds / 60
    run = run_command(TUMORSENSE, "train", table, "--out", out, *network, *budget)
    (stage,) = read_spec(out).training["stages"]
    per_epoch = ceil(stage["slices"] / stage["batch_size"]) * stage["batch_size"]
    slices = round(stage["epochs"] * per_epoch) - stage["batch_size"]  # The last starts late.
    yield Line("`train`", f"fitting: {slices:,} slices at {bundled.size} px", seconds, slices)
    yield Line("`train`", f"the whole command, on {rows} files", run.seconds, 1, run.megabytes)


def _small_and_large(inputs: Inputs, command: str, splits: tuple[str, ...]) -> Iterator[Line]:
    small = None
    for count in (10, 40) if inputs.quick else (40, 400):
        table, rows = inputs.table(count, splits)
        run = run_command(TUMORSENSE, command, table, "--out", inputs.folder / f"{command}-{count}")
        targets = (scales(small, run.seconds, rows),) if small else ()
        small = Line(f"`{command}`", f"{rows:,} files", run.seconds, rows, run.megabytes, targets)
        yield small
