"""A Transformer's linear layers in 8 bits: a quarter of the size, and twice as fast on a CPU."""

import torch
from torch import Tensor, nn

from tumorsense.training.networks.build import Network

# Without VNNI, ONNX Runtime adds pairs of products in 16 bits, which 8-bit weights would overflow.
_LARGEST = 63


class _Int8Linear(nn.Module):
    """Exports as ONNX Runtime's DynamicQuantizeMatMul, with a scale for each output."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        scale = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST
        self.steps = nn.Buffer((weight.T / scale).round().to(torch.int8))
        self.scale, self.bias = nn.Buffer(scale), layer.bias

    def forward(self, values: Tensor) -> Tensor:
        return torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (values, self.steps, self.scale, None, self.bias),
            dtype=values.dtype,
            shape=(*values.shape[:-1], len(self.scale)),
            version=1,
        )


def quantize(network: Network) -> Network:
    """Replace the backbone's linear layers in place. The result can be exported, but not run."""
    for name, layer in list(network.backbone.named_modules()):
        if isinstance(layer, nn.Linear):
            network.backbone.set_submodule(name, _Int8Linear(layer))
    return network


def dequantized(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """Add each quantized layer's weights, under the name that the network has for them."""
    layers = [name.removesuffix("steps") for name in stored if name.endswith(".steps")]
    return stored | {
        f"{layer}weight": (stored[f"{layer}steps"] * stored[f"{layer}scale"]).T for layer in layers
    }
