"""Class, Grad-CAM and region maps from a convolutional backbone's feature pyramid."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from tumorsense.core.errors import ModelError
from tumorsense.core.labels import SEQUENCES
from tumorsense.training.networks.layers import conv, mlp
from tumorsense.training.networks.pooling import PRIOR, Classes, Outputs, nested, strongest
from tumorsense.training.targets import REGIONS


class PyramidNet(nn.Module):
    """Class, Grad-CAM and outline from one evidence map per tumour type, at stride 4.

    A type's logit is the mean of its map's strongest positions.
    """

    class_layers = ("evidence.",)

    def __init__(self, backbone: str, pretrained: bool, classes: Classes) -> None:
        super().__init__()
        self.classes = classes
        self.backbone = timm.create_model(
            backbone, pretrained=pretrained, in_chans=1, features_only=True
        )
        info = self.backbone.feature_info
        if info.reduction()[-4:] != [4, 8, 16, 32]:  # type: ignore[union-attr, operator]
            raise ModelError(
                f"{backbone} has no features at strides 4 to 32, so it cannot draw an outline. "
                "Use it with --recipe resnet50."
            )
        c4, c8, c16, c32 = info.channels()[-4:]  # type: ignore[union-attr, operator]
        self.top = conv(c32, 128)
        self.context = nn.Sequential(nn.Linear(c32, 128), nn.ReLU(), nn.Linear(128, 128))
        self.up16, self.up8, self.up4 = _Up(128, c16, 96), _Up(96, c8, 40), _Up(40, c4, 16)
        # Type needs context more than detail, so it also takes a short cut past the fine stages.
        self.kind = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(96, 8, 1))
        self.explained = nn.Identity()
        self.evidence = nn.Conv2d(16 + 8, classes.types, 1, bias=False)
        self.regions = nn.Conv2d(16 + 8, len(REGIONS), 1)
        self.gate = mlp(c16 + c32, 1)
        self.sequence = mlp(c16 + c32, len(SEQUENCES))

    def forward(self, image: Tensor) -> Outputs:
        """Return `logits`, `evidence`, `outline`, `regions`, `gate` and `sequence`."""
        centred = image - image.mean((2, 3), keepdim=True)
        image = centred / (centred.square().mean((2, 3), keepdim=True) + 1e-3).sqrt()
        f4, f8, f16, f32 = self.backbone(image)[-4:]
        overall = f32.mean((2, 3))
        coarse = self.up16(self.top(f32) + self.context(overall)[:, :, None, None], f16)
        fine = self.up4(self.up8(coarse, f8), f4)
        kind = functional.interpolate(self.kind(coarse), scale_factor=4.0, mode="bilinear")
        features = torch.cat([fine, kind], 1)
        evidence = self.evidence(self.explained(features)).float()
        outline = evidence.logsumexp(1) + PRIOR
        regions = outline[:, None] + self.regions(features)
        summary = torch.cat([f16.mean((2, 3)), overall], 1)
        return {
            "logits": self.classes.padded(strongest(evidence) + PRIOR),
            "evidence": evidence,
            "outline": outline,
            "regions": regions if self.training else nested(regions),
            "gate": self.gate(summary)[:, 0],
            # Detached, since a sequence gives away its scanner and must not shape the features.
            "sequence": self.sequence(summary.detach()),
        }


class _Up(nn.Module):
    """Double the resolution and merge a skip connection."""

    def __init__(self, coarse: int, skip: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, width, 1, bias=False)
        self.skip = conv(skip, width)
        self.mix = nn.Sequential(conv(width, width, 3, groups=width), conv(width, width))

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        merged = functional.interpolate(self.narrow(coarse), scale_factor=2.0, mode="bilinear")
        merged = merged + self.skip(skip)
        return torch.add(merged, self.mix(merged))
