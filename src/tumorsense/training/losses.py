"""The losses. Each slice teaches only what is known about it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from tumorsense.core.labels import SEQUENCES
from tumorsense.training.networks.pooling import PRIOR, Outputs, strongest

_MARGIN = 3  # Map positions around a mask, where outlines may fairly differ.
_SMOOTHING = 0.05
_MAP_WEIGHTS = 1.0, 0.5, 1.0, 0.4  # The outline, then whole, core and enhancing.
_bce = functional.binary_cross_entropy_with_logits


def evidence_loss(outputs: Outputs, batch: Sequence[Tensor]) -> Tensor:
    """Sum the losses for presence, type, maps, refusal and sequence. `batch` holds Samples."""
    _, bounds, present, types, brain, sequence = batch
    outputs = {name: value.float() for name, value in outputs.items()}
    logits, outline = outputs["logits"][:, : types.shape[1]], outputs["outline"]
    maps = torch.cat([outline[:, None], outputs["regions"]], 1)
    size = outline.shape[1], outline.shape[2]
    inner, outer = (functional.adaptive_avg_pool2d(bound, size) for bound in bounds.unbind(1))

    presence = _bce(logits.logsumexp(1), 0.01 + 0.98 * present.clamp(min=0), reduction="none")
    has_negative = outputs["logits"].shape[1] > types.shape[1]
    wanted = (1 - _SMOOTHING) * types + _SMOOTHING * types.mean(1, keepdim=True)
    slice_type = -(wanted * logits.log_softmax(1)).sum(1)
    # The type is learned from the core where that is known, so that oedema has no vote.
    mass = torch.where(inner[:, 2].sum((1, 2), keepdim=True) > 0, inner[:, 2], inner[:, 0])
    pixel_type = -(wanted[:, :, None, None] * outputs["evidence"].log_softmax(1)).sum(1)
    pixel_type = (pixel_type * mass).sum((1, 2)) / (mass.sum((1, 2)) + 1)
    # A mean over pixels hardly notices one small false alarm, such as a normal pituitary gland.
    near = functional.max_pool2d(outer[:, 0], 2 * _MARGIN + 1, 1, _MARGIN) > 0
    elsewhere = functional.softplus(strongest(outline.masked_fill(near, 2 * PRIOR)))
    gate = _bce(outputs["gate"], 0.003 + 0.994 * brain, reduction="none")
    named = functional.cross_entropy(
        outputs["sequence"], sequence, reduction="none", ignore_index=-1, label_smoothing=0.03
    )
    return (
        0.7 * presence * (present >= 0) * has_negative
        + 0.9 * slice_type
        + 0.4 * pixel_type
        + 0.6 * (_map_loss(maps, inner, outer) * maps.new_tensor(_MAP_WEIGHTS)).sum(1)
        + 0.3 * elsewhere * (present != 0)
        + 0.4 * gate * torch.where(brain, 1, 3)
        # Contrast T1 is the commonest sequence, and the one that is worst to claim wrongly.
        + named * torch.where(sequence == SEQUENCES.index("t1c"), 0.2, 0.5)
    ).mean()


def classic_loss(outputs: Outputs, batch: Sequence[Tensor]) -> Tensor:
    """Cross-entropy over all labels."""
    logits = outputs["logits"].float()
    return functional.cross_entropy(logits, _accepted(logits, batch).float().argmax(1))


def accuracy(logits: Tensor, batch: Sequence[Tensor]) -> Tensor:
    """The share of answers that the truth allows."""
    return _accepted(logits, batch).gather(1, logits.argmax(1, keepdim=True)).float().mean()


def _accepted(logits: Tensor, batch: Sequence[Tensor]) -> Tensor:
    """Which labels are right for each slice. Any type is right for an untyped tumour."""
    present, types = batch[2][:, None], batch[3]
    kinds = (types == types.amax(1, keepdim=True)) & (present != 0)
    return torch.cat([kinds, present != 1], 1)[:, : logits.shape[1]]


def _map_loss(maps: Tensor, inner: Tensor, outer: Tensor) -> Tensor:
    """Cross-entropy and Dice loss (Milletari et al. 2016), where the two bounds agree."""
    known = 1 - (outer - inner).clamp(min=0)
    pixels = (known * _bce(maps, inner, reduction="none")).mean((2, 3))
    found, area = maps.sigmoid() * known, (inner * known).sum((2, 3))
    dice = 1 - (2 * (found * inner).sum((2, 3)) + 1) / (found.sum((2, 3)) + area + 1)
    return 8 * pixels + 1.5 * dice * (area > 0)
