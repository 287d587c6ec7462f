"""From a recipe to its network."""

import logging

import timm
from torch import nn

from tumorsense.core.errors import ModelError
from tumorsense.training.networks.classic import ClassicNet
from tumorsense.training.networks.pooling import Classes
from tumorsense.training.networks.pyramid import PyramidNet
from tumorsense.training.networks.transformer import TransformerNet
from tumorsense.training.recipes import DINOV2, Recipe

type Network = TransformerNet | PyramidNet | ClassicNet


def build_network(recipe: Recipe, classes: Classes) -> Network:
    """Create the recipe's network, downloading the backbone's weights if it asks for them."""
    name, pretrained = recipe.backbone, recipe.pretrained
    if not timm.is_model(name):
        raise ModelError(f"timm has no model named {name}.")
    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns that we drop its classifier.
    try:
        if recipe.classic:
            return ClassicNet(name, pretrained, recipe.size, classes)
        if recipe.name != DINOV2.name:
            return PyramidNet(name, pretrained, classes)
        backbone = timm.create_model(
            name, pretrained, in_chans=1, num_classes=0, img_size=recipe.size, dynamic_img_size=True
        )
    except ModelError:
        raise
    except Exception as error:  # timm, its models and the Hub raise all kinds.
        cause = str(error).partition("\n")[0]
        raise ModelError(f"{name} could not be loaded: {cause}") from None
    if not isinstance(backbone, timm.models.VisionTransformer):
        raise ModelError(
            f"The {recipe.name} recipe needs a Vision Transformer, and {name} is none."
        )
    if recipe.size % (patch := backbone.patch_embed.patch_size[0]):
        raise ModelError(f"{name} needs a --size that is a multiple of {patch}.")
    return TransformerNet(backbone, classes)


def freeze(network: Network, first_learning: str | None) -> list[nn.Module]:
    """Stop the backbone from learning before the named module. Return the modules before it."""
    if first_learning is None:
        return []
    names, modules = zip(*network.backbone.named_modules(), strict=True)
    if first_learning not in names:
        stages = ", ".join(name for name, _ in network.backbone.named_children())
        raise ModelError(f"The backbone has no stage {first_learning}. It has {stages}.")
    earlier = modules[: names.index(first_learning)]
    for module in earlier:  # The backbone itself is one, and owns a Transformer's positions.
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(False)
    later = network.backbone.get_submodule(first_learning)
    return [module for module in earlier if later not in module.modules()]
