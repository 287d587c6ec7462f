"""Head-only tuning: logistic regression on the features of a network that stays as it is."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import Linear, functional

from tumorsense.datasets.reading import read_each
from tumorsense.models.predictor import Model, Outputs
from tumorsense.runtime.status import tumor_log_odds
from tumorsense.training.augment.planes import resized
from tumorsense.training.examples import Example
from tumorsense.training.networks.transformer import TransformerNet
from tumorsense.training.sampling import draw_weights

type Features = dict[Example, tuple[Tensor, float]]
"""Each example's features, and the log-odds of a finding that the starting model gave it."""

_PULL = 60.0  # Towards the starting weights. A Gaussian prior, so more patients outweigh it.


def cache_features(
    model: Model, examples: Sequence[Example], advance: Callable[[], object] = lambda: None
) -> Features:
    """Run a model once on each example."""

    def run(example: Example) -> Outputs:
        return model.run([resized(example.read()[0], model.spec.size)])[0]

    features = {}
    for example, outputs in zip(examples, read_each(examples, run), strict=True):
        assert isinstance(outputs, Outputs)
        odds = float(tumor_log_odds(outputs.logits, model.spec.labels))
        features[example] = torch.tensor(outputs.features), odds if np.isfinite(odds) else 0.0
        advance()
    return features


def fit_head(
    network: TransformerNet,
    features: Features,
    examples: Sequence[Example],
    types: Sequence[str],
    emphasis: dict[str, float],
) -> float:
    """Move the type layers and the presence shift in place. Return the mean loss."""
    examples = [example for example in examples if example.present is not None]
    values = torch.stack([features[example][0] for example in examples])
    odds = torch.tensor([features[example][1] for example in examples])
    present = torch.tensor([bool(example.present) for example in examples])
    kinds = torch.tensor(
        [types.index(e.row.label) if e.present and e.row.label in types else -1 for e in examples]
    )
    # Slices of one patient are not independent, so all of them together count as its patients.
    patients = len({example.row.person or example.row.path for example in examples})
    counts = torch.tensor(draw_weights(examples, emphasis) * patients, dtype=torch.float32)
    local, overall, shift = network.kind[1], network.kind_overall[1], network.shift
    assert isinstance(local, Linear) and isinstance(overall, Linear)
    earlier = functional.linear(values, torch.cat([local.weight, overall.weight], 1))
    earlier = torch.column_stack([earlier + local.bias + overall.bias, odds]).detach()
    centre = values.mean(0)
    # The last row is for presence, and the last column holds the biases, which are pulled less.
    inputs = functional.pad(values - centre, (0, 1), value=10.0)
    step = torch.zeros(len(types) + 1, inputs.shape[1], requires_grad=True)
    # With one answer only, the best fit would be to always give that answer.
    learns_presence = network.classes.negative and 0 < present.sum() < len(present)
    learns_types = len({*kinds.tolist()} - {-1}) > 1

    def loss() -> Tensor:
        logits = earlier + inputs @ step.T
        of_type = functional.cross_entropy(logits[:, :-1], kinds, reduction="none", ignore_index=-1)
        of_presence = functional.binary_cross_entropy_with_logits(
            logits[:, -1], present.float(), reduction="none"
        )
        return (counts * (of_type * learns_types + of_presence * learns_presence)).sum()

    def objective() -> Tensor:
        step.grad = None
        total = loss() + _PULL / 2 * step.square().sum()
        total.backward()
        return total

    torch.optim.LBFGS([step], max_iter=200, line_search_fn="strong_wolfe").step(objective)
    with torch.no_grad():
        weights, bias = step[:, :-1], 10.0 * step[:, -1] - step[:, :-1] @ centre
        for layer, part in zip((local, overall), weights[:-1].chunk(2, 1), strict=True):
            layer.weight.add_(part)
        local.bias.add_(bias[:-1])
        shift.weight.add_(weights[-1])
        shift.bias.add_(bias[-1])
        return float(loss()) / patients
