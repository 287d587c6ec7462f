"""Networks to ONNX and back. The one weights file serves both inference and fine-tuning."""

import copy
import logging
import warnings
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from tumorsense.core.errors import ModelError
from tumorsense.core.files import write_whole
from tumorsense.core.labels import LabelSet
from tumorsense.training.networks.build import Network, build_network
from tumorsense.training.networks.pooling import Classes
from tumorsense.training.quantize import dequantized, quantize
from tumorsense.training.recipes import RECIPES, Recipe


class Exporter:
    """Writes the networks of one recipe. It traces once, before any fitting that could be lost.

    Args:
        int8: Whether to store a Transformer's blocks in 8 bits.

    Raises:
        ModelError: If the recipe's backbone cannot become a model.
    """

    def __init__(self, recipe: Recipe, classes: Classes, int8: bool = False) -> None:
        self.int8 = int8
        self._graph = _trace(recipe.name, recipe.backbone, recipe.size, classes, int8)

    def write(self, network: Network, path: Path, without: tuple[str, ...] = ()) -> None:
        """Write the weights unfolded and under their own names, less the outputs named.

        ONNX Runtime folds the batch normalisation when it loads the file.
        """
        weights = (quantize(copy.deepcopy(network)) if self.int8 else network).state_dict()
        model = onnx.load_from_string(self._graph)
        for tensor in model.graph.initializer:
            if tensor.name in weights:
                values = weights[tensor.name].contiguous().numpy()
                tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
        for output in [each for each in model.graph.output if each.name in without]:
            model.graph.output.remove(output)
        write_whole(path, model.SerializeToString())


def restore_weights(network: Network, content: bytes, before: LabelSet, after: LabelSet) -> None:
    """Load an exported file's weights. A class that the file lacks keeps its own, new ones."""
    graph = onnx.load_from_string(content).graph
    stored = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
    # Format 1 stores equal tensors once, and gives the others' names to Identity nodes.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    stored, own = dequantized(stored), network.state_dict()
    used = {name: stored[name] for name in own if name in stored}
    if not any(name.startswith("backbone") for name in used):
        raise ModelError("The model's weights do not fit its recipe, so it cannot be fine-tuned.")
    for name, values in list(used.items()):
        if name.startswith(network.class_layers):
            used[name] = _by_class(values, own[name], before, after)
        elif values.shape == own[name].shape:
            continue
        elif name.startswith("sequence"):  # Format 1 knows no T2.
            del used[name]
        else:
            raise ModelError("This backbone's weights fit only the size that it was trained at.")
    network.load_state_dict(used, strict=False)


def _by_class(stored: Tensor, own: Tensor, before: LabelSet, after: LabelSet) -> Tensor:
    """Take the rows of the classes that both have. Others start as the mean of the stored types."""
    mean = stored[: len(before.types)].mean(0)
    rows = [
        stored[before.keys.index(key)] if key in before.keys[: len(stored)] else mean
        for key in after.keys[: len(own)]
    ]
    return torch.stack(rows)


@lru_cache(4)
def _trace(name: str, backbone: str, size: int, classes: Classes, int8: bool) -> bytes:
    recipe = replace(RECIPES[name], backbone=backbone, size=size, pretrained=False)
    network = build_network(recipe, classes).eval()
    example = torch.rand(2, 1, size, size)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.filterwarnings("ignore", module="torch|copyreg")
            names = list(network(example))
            program = torch.onnx.export(
                quantize(network) if int8 else network,
                (example,),
                input_names=["image"],
                output_names=names,
                dynamic_shapes=({0: "batch"},),
                opset_version=21,
                optimize=False,  # It would fold and rename the weights.
                verbose=False,
            )
    except Exception as error:  # timm's models and the exporter raise all kinds.
        cause = str(error).partition("\n")[0]
        raise ModelError(f"{backbone} cannot be used at {size} px: {cause}") from None
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]  # Stack traces, with the paths of this machine.
    return bytes(model.SerializeToString())
