"""Class, Grad-CAM and region maps from a Vision Transformer, such as DINOv2."""

import torch
from timm.layers.attention import Attention
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from tumorsense.core.labels import SEQUENCES
from tumorsense.training.networks.layers import conv, mlp
from tumorsense.training.networks.pooling import PRIOR, Classes, Outputs, nested, strongest
from tumorsense.training.targets import CORE, REGIONS

_POOLED_SHARE = 0.0025  # About a square centimetre.


class TransformerNet(nn.Module):
    """Maps with four positions to a patch's side, and a type that is read under the core.

    A type's logit is the mean of the outline's strongest positions, plus the type's log-probability
    averaged over the core.
    """

    class_layers = ("kind.", "kind_overall.")

    def __init__(self, backbone: VisionTransformer, classes: Classes) -> None:
        super().__init__()
        self.backbone, self.classes = backbone, classes
        for module in backbone.modules():
            if isinstance(module, Attention):  # A CPU trains far faster without the fused kernel.
                module.fused_attn = torch.cuda.is_available()  # type: ignore[misc]
        depth, width = len(backbone.blocks), backbone.embed_dim
        self.taps = [max(1, depth * third // 3) - 1 for third in (1, 2, 3)]
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.taps)
        self.coarse = nn.Linear(width, 1 + len(REGIONS))
        self.quarters = nn.Linear(3 * width, 4 * 48, bias=False)
        self.middle = nn.Sequential(nn.BatchNorm2d(48), nn.ReLU(), conv(48, 32, 3))
        self.edges = nn.Sequential(conv(1, 16, 3, stride=2), conv(16, 16, 3))
        self.fine = nn.Sequential(conv(32 + 16, 16, 3), nn.Conv2d(16, 1 + len(REGIONS), 3, 1, 1))
        self.kind = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, classes.types))
        self.kind_overall = nn.Sequential(nn.Dropout(0.3), nn.Linear(width, classes.types))
        # Only head-only tuning moves this. It says how much likelier a finding is, anywhere.
        self.shift = nn.Linear(2 * width, 1).requires_grad_(False)
        self.explained = nn.Identity()
        self.gate = mlp(4 * width, 1)
        self.sequence = mlp(4 * width, len(SEQUENCES))
        for layer in (self.coarse, self.kind[1], self.kind_overall[1], self.shift):
            for values in layer.parameters():
                nn.init.zeros_(values)  # Random heads would wreck the pretrained features.

    def forward(self, image: Tensor) -> Outputs:
        """Return `logits`, `evidence`, `outline`, `regions`, `gate`, `sequence` and `features`.

        The type logits are linear in `features`: the patches under the core, then the class token.
        """
        image = (image - 0.4) / 0.25
        side = image.shape[-1] // self.backbone.patch_embed.patch_size[0]

        def grid(tokens: Tensor) -> Tensor:
            return torch.unflatten(tokens, 1, (side, side)).permute(0, 3, 1, 2)

        def enlarged(values: Tensor, by: int) -> Tensor:
            return functional.interpolate(values, (by * side, by * side), mode="bilinear")

        layers = self._features(image)
        patches = [tokens[:, self.backbone.num_prefix_tokens :] for tokens in layers]
        overall = layers[-1][:, 0]
        middle = self.middle(
            functional.pixel_shuffle(grid(self.quarters(torch.cat(patches, 2))), 2)
        )
        fine = self.fine(torch.cat([enlarged(middle, 4), self.edges(enlarged(image, 8))], 1))
        maps = fine.float() + enlarged(grid(self.coarse(patches[-1])).float(), 4) + PRIOR
        outline, regions = maps[:, :1], maps[:, 1:]

        kinds = self.kind(patches[-1]) + self.kind_overall(overall)[:, None]
        kinds = enlarged(grid(kinds).float(), 4).log_softmax(1)
        # The core leads. Failing one, the outline does, and failing that the whole picture.
        core = regions[:, REGIONS.index(CORE), None].sigmoid()
        weights = (outline.sigmoid() * (core + 0.05) + 1e-5).detach()
        weights = weights / weights.sum((2, 3), keepdim=True)
        kinds = kinds - (weights * kinds).sum((2, 3), keepdim=True).logsumexp(1, keepdim=True)
        by_patch = 16 * functional.avg_pool2d(weights, 4).flatten(2)
        features = torch.cat([(by_patch @ patches[-1])[:, 0], overall], 1)
        shifted = outline - PRIOR + self.shift(features)[:, :, None, None]
        explained = self.explained(torch.cat([shifted, kinds], 1))
        found, kinds = explained[:, :1], explained[:, 1:]
        logits = strongest(found, _POOLED_SHARE) + PRIOR + (weights * kinds).sum((2, 3))
        summary = torch.cat([overall, *(tokens.mean(1) for tokens in patches)], 1)
        return {
            "logits": self.classes.padded(logits),
            "evidence": found + kinds,
            "outline": outline[:, 0],
            "regions": regions if self.training else nested(regions),
            "gate": self.gate(summary)[:, 0],
            "sequence": self.sequence(summary),
            "features": features,
        }

    def _features(self, image: Tensor) -> list[Tensor]:
        backbone = self.backbone
        tokens = backbone.norm_pre(backbone._pos_embed(backbone.patch_embed(image)))
        layers = [tokens := block(tokens) for block in backbone.blocks]
        return [norm(layers[tap]) for norm, tap in zip(self.norms, self.taps, strict=True)]
