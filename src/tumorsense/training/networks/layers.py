"""Small layers that the decoders share."""

from torch import nn


def conv(before: int, after: int, kernel: int = 1, groups: int = 1, stride: int = 1) -> nn.Module:
    """A convolution with batch normalisation and ReLU."""
    convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())


def mlp(before: int, after: int, width: int = 64) -> nn.Module:
    """Two linear layers with a ReLU between them."""
    return nn.Sequential(nn.Linear(before, width), nn.ReLU(), nn.Linear(width, after))
