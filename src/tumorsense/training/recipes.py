"""What to train, and for how long. Free of torch, so that the terminal can list the choices."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Recipe:
    """Every setting that shapes the weights.

    Attributes:
        name: `evidence` (a convolutional network that also draws outlines), `dinov2` (a Vision
            Transformer that does) or `resnet50` (the classic classifier).
        backbone: A timm model name.
        size: The input's side in pixels.
        epochs: Passes over the data, at most.
        learning_rate: The backbone's peak rate.
        head_boost: How much faster the layers after the backbone learn.
        small_share: The share of the fitting, at its start, that sees slices at 3/4 of the size.
        batch_size: Slices per step.
        minutes: A time budget. The schedule shortens to end within it.
        seed: Fixes the starting weights, the sampling and the augmentation.
        pretrained: Whether to start from the backbone's published weights.
        freeze: The backbone's first stage that learns; those before it stay as they are.
        emphasis: How much more often to draw from a source, by its name.
        other_types: The sources whose untyped tumours are known to be of none of the types.
        head_only: Whether to fit only the last linear layers, on features that are computed once.
    """

    name: str
    backbone: str
    size: int
    epochs: int
    learning_rate: float
    head_boost: float = 2.0
    small_share: float = 0.0
    batch_size: int = 16
    minutes: float | None = None
    seed: int = 0
    pretrained: bool = True
    freeze: str | None = None
    emphasis: dict[str, float] = field(default_factory=dict)
    other_types: tuple[str, ...] = ()
    head_only: bool = False

    @property
    def classic(self) -> bool:
        """Whether the network only classifies."""
        return self.name == CLASSIC.name

    def for_fine_tuning(self) -> Recipe:
        """Return gentler settings, for weights that are trained already."""
        rate = 2e-5 if self.name == DINOV2.name else 2e-4
        return replace(self, epochs=10, learning_rate=rate, small_share=0.0)


EVIDENCE = Recipe("evidence", "mobilenetv3_large_100.ra_in1k", 224, epochs=30, learning_rate=1e-3)
DINOV2 = Recipe(
    "dinov2",
    "vit_small_patch14_dinov2.lvd142m",
    224,
    epochs=10,
    learning_rate=5e-5,
    head_boost=30,
    small_share=0.6,
    freeze="blocks.4",
)
CLASSIC = Recipe("resnet50", "resnet50.a1_in1k", 224, epochs=50, learning_rate=1e-4)
SMALL_SET = 2000
"""Up to so many files, fine-tuning is head-only unless it is asked to be more."""
RECIPES = {recipe.name: recipe for recipe in (EVIDENCE, DINOV2, CLASSIC)}
