"""The classic slice classifier, with which papers compare."""

import timm
from torch import Tensor, nn
from torch.nn import functional

from tumorsense.training.networks.pooling import Classes, Outputs


class ClassicNet(nn.Module):
    """A backbone, global average pooling, dropout and one linear layer."""

    class_layers = ("head.",)

    def __init__(self, backbone: str, pretrained: bool, size: int, classes: Classes) -> None:
        super().__init__()
        self.classes = classes
        fixed = getattr(timm.get_pretrained_cfg(backbone), "fixed_input_size", False)
        self.backbone = timm.create_model(
            backbone,
            pretrained=pretrained,
            in_chans=1,
            num_classes=0,
            img_size=size if fixed else None,
        )
        self.explained = nn.Identity()
        self.dropout = nn.Dropout(0.5)
        self.head = nn.Linear(self.backbone.num_features, sum(classes))  # type: ignore[arg-type]

    def forward(self, image: Tensor) -> Outputs:
        """Return `logits` and `evidence`."""
        features = self.backbone.forward_features(image)  # type: ignore[operator]
        if features.ndim == 3:  # A Vision Transformer: lay its patch tokens out as a grid.
            patches = features[:, self.backbone.num_prefix_tokens :]
            side = round(int(patches.shape[1]) ** 0.5)
            features = patches.transpose(1, 2).reshape(-1, self.head.in_features, side, side)
        elif getattr(self.backbone, "output_fmt", "NCHW") == "NHWC":
            features = features.permute(0, 3, 1, 2)
        features = self.explained(features)
        weights = self.head.weight[: self.classes.types, :, None, None]
        return {
            "logits": self.head(self.dropout(features.mean((2, 3)))),
            "evidence": functional.conv2d(features, weights),
        }
