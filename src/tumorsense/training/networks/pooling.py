"""From maps to logits."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

type Outputs = dict[str, Tensor]

PRIOR = -4.0
"""A position's log-odds of tumour before any evidence."""


class Classes(NamedTuple):
    """How many types a network tells apart, and whether a negative label follows them."""

    types: int
    negative: bool

    def padded(self, logits: Tensor) -> Tensor:
        """Append the negative label's logit. It is zero, so its Grad-CAM is empty."""
        return functional.pad(logits, (0, 1)) if self.negative else logits


def strongest(maps: Tensor, share: float = 0.005) -> Tensor:
    """Pool the last two axes into the mean of their strongest positions."""
    positions = maps.flatten(maps.ndim - 2)
    return positions.topk(max(1, round(share * int(positions.shape[-1]))))[0].mean(-1)


def nested(regions: Tensor) -> Tensor:
    """Make the whole abnormality hold the core, and the core hold the enhancing part."""
    whole, core, enhancing = regions.unbind(1)
    return torch.stack([whole.maximum(core), core, enhancing.minimum(core)], 1)
