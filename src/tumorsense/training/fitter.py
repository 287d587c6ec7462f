"""From a set of rows to a fitted network in a folder that opens as a model."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tumorsense.core.files import replacing
from tumorsense.datasets.rows import Row
from tumorsense.models.folder import write_spec
from tumorsense.models.spec import WEIGHTS, Spec
from tumorsense.training.checkpoints import BEST, FITTED, LAST
from tumorsense.training.examples import Example
from tumorsense.training.export import Exporter
from tumorsense.training.fit import fit
from tumorsense.training.folds import absent_sources
from tumorsense.training.head import Features, fit_head
from tumorsense.training.networks.build import Network
from tumorsense.training.networks.transformer import TransformerNet
from tumorsense.training.recipes import Recipe
from tumorsense.training.sampling import PlainSlices, TrainingSlices

type History = list[dict[str, float]]

_MOST_WATCHED = 512  # These slices only draw the curves, unless the recipe stops early.


@dataclass
class Fitter:
    """What all the fits of a run share.

    Attributes:
        network: Where each fit starts.
        spec: The description before calibration.
        outliers: Pictures to refuse, each with the source that it belongs to, if any.
        untaught: The outputs that nothing has taught, which the model must not give.
        features: For head-only tuning.
    """

    recipe: Recipe
    network: Network
    exporter: Exporter
    spec: Spec
    examples: Sequence[Example]
    outliers: Sequence[tuple[str, NDArray[np.uint8]]] = ()
    untaught: tuple[str, ...] = ()
    features: Features = field(default_factory=dict)

    def slices_of(self, rows: Sequence[Row]) -> list[Example]:
        """Return the examples that some rows gave."""
        paths = {row.path for row in rows}
        return [example for example in self.examples if example.row.path in paths]

    def fit_into(self, folder: Path, train: Sequence[Row], val: Sequence[Row] = ()) -> History:
        """Fit a copy of the network, unless the folder has it already, and export it there."""
        folder.mkdir(exist_ok=True)
        network = copy.deepcopy(self.network)
        if (folder / FITTED).exists():
            history = self._restore(network, folder)
        else:
            history = self._fit(network, folder, train, val)
            with replacing(folder / FITTED) as file:
                torch.save({"weights": network.state_dict(), "history": history}, file)
            for name in (LAST, BEST):
                (folder / name).unlink(missing_ok=True)
        self.exporter.write(network.eval(), folder / WEIGHTS, self.untaught)
        write_spec(folder, self.spec)
        return history

    def continue_from(self, folder: Path) -> None:
        """Start later fits from an earlier one's weights, with other draws than it had."""
        self._restore(self.network, folder)
        self.recipe = replace(self.recipe, seed=self.recipe.seed + 1)

    def _fit(
        self, network: Network, folder: Path, train: Sequence[Row], val: Sequence[Row]
    ) -> History:
        recipe, types, examples = self.recipe, self.spec.labels.types, self.slices_of(train)
        if recipe.head_only:
            assert isinstance(network, TransformerNet)
            loss = fit_head(network, self.features, examples, types, recipe.emphasis)
            return [{"epoch": 1, "train_loss": round(loss, 4)}]
        absent = absent_sources(train, val)
        outliers = [picture for source, picture in self.outliers if source not in absent]
        watched = self.slices_of(val)
        if not recipe.classic:
            watched = watched[:: 1 + len(watched) // _MOST_WATCHED]
        slices = TrainingSlices(examples, outliers, types, recipe)
        checks = PlainSlices(watched, types, recipe) if watched else None
        return fit(network, recipe, slices, checks, folder)

    @staticmethod
    def _restore(network: Network, folder: Path) -> History:
        fitted: dict[str, Any] = torch.load(folder / FITTED)
        network.load_state_dict(fitted["weights"])
        return list(fitted["history"])
