"""Tiny model folders that load in any process and take a millisecond a slice.

Their network calls whatever is bright and enclosed by mid-grey brain its second type, as in the
scans of `heads` and `phantoms`. It takes everything for brain MRI, and for one sequence.
"""

from pathlib import Path

from tumorsense.core.labels import SEQUENCES, TUMOR_LABELS, LabelSet, Region
from tumorsense.models.folder import write_spec
from tumorsense.models.spec import WEIGHTS, Network, Spec

FORMAT_1 = Path(__file__).parents[1] / "models" / "format1"
"""The same network in a folder that release 0.1.0 wrote. It names meningioma."""

FIVE_LABELS = LabelSet(
    ("metastasis", "lymphoma", "abscess", "ms_lesion", "healthy"),
    negative="healthy",
    names={"ms_lesion": "MS lesion"},
)
THREE_MAPS = (
    Region("lesion", "whole lesion", "halo", 5),
    Region("mass", "solid mass", "centre", 6),
    Region("rim", "bright rim", "rim", 7),
)
SIZE = 96

_GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
balls (float[batch, 1, {size}, {size}] image) => (
    float[batch, {labels}] logits, float[batch, {types}, {size}, {size}] evidence,
    float[batch, {size}, {size}] outline, float[batch] gate, float[batch, {sequences}] sequence,
    float[batch, 3, {size}, {size}] regions, float[batch, 1] extra
) <
    float zero = {{0}}, float one = {{1}}, float grey = {{0.4}}, float near = {{0.2}},
    float bright = {{0.7}}, float gain = {{20}}, float low = {{-9}}, float five = {{5}},
    int64 down = {{2}}, int64 along = {{3}}, int64[1] second = {{1}},
    int64[4] negative = {{0, 0, 0, {negative}}}, float[{types}] lag = {{{lag}}},
    float[1, {types}, 1, 1] lift = {{{lift}}}, float[{sequences}] named = {{{named}}}
> {{
    apart = Sub(image, grey)  far = Abs(apart)
    worst = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(far)
    flat = Less(worst, near)  brain = Cast<to = 1>(flat)
    above = CumSum(brain, down)  below = CumSum<reverse = 1>(brain, down)
    left = CumSum(brain, along)  right = CumSum<reverse = 1>(brain, along)
    inner = Min(above, below, left, right, one)
    kept = Mul(image, inner)  over = Sub(kept, bright)  steep = Mul(over, gain)
    odds = Max(steep, low)  outline = Squeeze(odds, second)  evidence = Add(odds, lift)
    extra = ReduceMax<axes = [2, 3], keepdims = 0>(odds)
    typed = Add(extra, lag)  logits = Pad(typed, negative)
    none = Mul(extra, zero)  sequence = Add(none, named)
    passed = Add(none, five)  gate = Squeeze(passed, second)
    outer = MaxPool<kernel_shape = [5, 5], pads = [2, 2, 2, 2]>(odds)
    outside = Neg(odds)  edge = MaxPool<kernel_shape = [5, 5], pads = [2, 2, 2, 2]>(outside)
    rim = Min(odds, edge)  regions = Concat<axis = 1>(outer, odds, rim)
}}
"""


def ball_network(labels, sequences=SEQUENCES, sequence="t1c"):
    """Return the ONNX model. Its output `extra` is one that the runtime does not know."""
    import onnx

    second = [index == 1 for index in range(len(labels.types))]
    text = _GRAPH.format(
        size=SIZE,
        labels=len(labels.keys),
        types=len(labels.types),
        sequences=len(sequences),
        negative=int(bool(labels.negative)),
        lag=",".join("0" if it else "-6" for it in second),
        lift=",".join("4" if it else "-2" for it in second),
        named=",".join("6" if each == sequence else "0" for each in sequences),
    )
    return onnx.parser.parse_model(text)


def write_model(folder, labels=TUMOR_LABELS, sequence="t1c", **fields):
    """Write a folder of the current format, and return it. `fields` are those of its Spec."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(ball_network(labels, sequence=sequence).SerializeToString())
    networks = (Network(backbone="none", size=SIZE),)
    write_spec(folder, Spec(**{"name": "balls", "labels": labels, "networks": networks} | fields))
    return folder


def write_five_label_model(folder):
    """Write a model whose labels and maps no source file knows. It names lymphoma."""
    return write_model(folder, FIVE_LABELS, name="five", regions=THREE_MAPS)
