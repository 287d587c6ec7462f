"""What the user asks of one run of `train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tumorsense.models.predictor import Model
from tumorsense.training.recipes import Recipe


@dataclass(frozen=True)
class Plan:
    """One run of `train`.

    Attributes:
        recipe: The settings.
        out: The model folder to write.
        start: The model to fine-tune, if any.
        refuse: A folder of pictures that are not brain MRI.
        notes: Markdown for the card, such as credits and terms. It follows the start's own notes.
        folds: How many folds by patient, or one for each source. See `plan_rounds`.
        leave_out: Sources that each get a fold without them.
        warm_start: Whether the final fit goes on from the last fold's weights.
        noisy: The sources whose labels are often wrong, for calibration.
    """

    recipe: Recipe
    out: Path
    start: Model | None = None
    refuse: Path | None = None
    notes: str = ""
    folds: int | Literal["source"] | None = None
    leave_out: tuple[str, ...] = ()
    warm_start: bool = False
    noisy: tuple[str, ...] = ()
