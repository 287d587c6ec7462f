"""The training loop, on Lightning."""

import logging
import math
import sys
import time
import timeit
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, Literal

import lightning
import torch
from lightning.pytorch.callbacks import (
    Callback,
    EarlyStopping,
    ModelCheckpoint,
    TQDMProgressBar,
    WeightAveraging,
)
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from tumorsense.core.errors import ModelError, TumorSenseError
from tumorsense.training.checkpoints import BEST, LAST, WholeFiles
from tumorsense.training.losses import accuracy, classic_loss, evidence_loss
from tumorsense.training.networks.build import Network, freeze
from tumorsense.training.networks.pooling import Outputs
from tumorsense.training.recipes import Recipe
from tumorsense.training.sampling import PlainSlices, TrainingSlices

_WARM_UP = 0.03
_PATIENCE = 10
_LONGEST_GRADIENT = 3.0


class _Task(lightning.LightningModule):
    """A network with its loss, optimiser and schedule."""

    def __init__(self, network: Network, recipe: Recipe, slices: TrainingSlices) -> None:
        super().__init__()
        self.network, self.recipe, self.slices = network, recipe, slices
        self.frozen = freeze(network, recipe.freeze)
        self.seconds = 0.0
        self.history: list[dict[str, float]] = []
        self.clock = time.monotonic()

    def progress(self) -> float:
        """The share of the epochs or of the time budget that is spent, whichever is more."""
        steps = self.recipe.epochs * len(self.slices) / self.recipe.batch_size
        timed = self.seconds / (60 * self.recipe.minutes) if self.recipe.minutes else 0
        return min(1.0, max(self.global_step / steps, timed))

    def train_dataloader(self) -> DataLoader[Any]:
        self.slices.set_epoch(self.current_epoch)
        # On a CPU, loader processes would only take cores from the network.
        workers = min(8, torch.get_num_threads()) if self.device.type == "cuda" else 0
        return DataLoader(self.slices, self.recipe.batch_size, num_workers=workers)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate = self.recipe.learning_rate
        learning = [(n, p) for n, p in self.network.named_parameters() if p.requires_grad]
        if self.recipe.classic:
            return torch.optim.Adam([p for _, p in learning], rate, fused=True)
        groups = [
            {
                "params": [
                    p
                    for n, p in learning
                    if (n.startswith("backbone"), p.ndim > 1) == (old, decays)
                ],
                "peak": rate if old else self.recipe.head_boost * rate,
                "weight_decay": 0.05 * decays,
            }
            for old in (True, False)
            for decays in (True, False)
        ]
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def configure_gradient_clipping(self, optimizer: Any, *_: Any, **__: Any) -> None:
        # Lightning's own clipping refuses a fused optimiser, which matters only for float16.
        if not self.recipe.classic:
            torch.nn.utils.clip_grad_norm_(self.parameters(), _LONGEST_GRADIENT, foreach=True)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        now = time.monotonic()
        self.seconds, self.clock = self.seconds + now - self.clock, now
        for module in self.frozen:
            module.eval()
        done = self.progress()
        if not self.recipe.classic:
            share = max(0.03, min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2))
            for group in self.trainer.optimizers[0].param_groups:
                group["lr"] = group["peak"] * share
        if done >= 1:
            self.trainer.should_stop = True

    def training_step(self, batch: Sequence[Tensor], batch_idx: int) -> Tensor:
        if self.progress() < self.recipe.small_share:
            small = functional.interpolate(
                batch[0], scale_factor=0.75, mode="bilinear", antialias=True
            )
            batch = [small, *batch[1:]]
        return self._step(batch, "train")[1]

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        outputs = self._step(batch, "val")[0]
        right = accuracy(outputs["logits"], batch)
        self.log("val_accuracy", right, prog_bar=True, batch_size=len(batch[0]))

    def on_train_epoch_end(self) -> None:
        logged = {name: round(float(v), 4) for name, v in self.trainer.callback_metrics.items()}
        epoch = self.global_step * self.recipe.batch_size / len(self.slices)
        self.history.append({"epoch": round(epoch, 2), **logged})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(seconds=self.seconds, history=self.history)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.seconds, self.history = checkpoint["seconds"], checkpoint["history"]

    def _step(self, batch: Sequence[Tensor], stage: str) -> tuple[Outputs, Tensor]:
        outputs = self.network(image := batch[0])
        loss = (classic_loss if self.recipe.classic else evidence_loss)(outputs, batch)
        if not loss.isfinite():
            raise ModelError("Training diverged. Start again with a lower --learning-rate.")
        self.log(
            f"{stage}_loss",
            loss,
            prog_bar=True,
            on_step=False,
            on_epoch=True,
            batch_size=len(image),
        )
        return outputs, loss


class _RecentAverage(WeightAveraging):
    """Polynomial-decay averaging (Shamir and Zhang 2013): about the last tenth of any run."""

    def __init__(self) -> None:
        super().__init__(avg_fn=lambda mean, new, count: mean + (new - mean) * 9 / (count + 9))

    def should_update(self, step_idx: int | None = None, epoch_idx: int | None = None) -> bool:
        """Update every few steps, since neighbouring steps hardly differ, and after each epoch."""
        return step_idx is None or step_idx % 4 == 0


class _Bar(TQDMProgressBar):
    """Ends its line when the run is stopped, so that the message stands alone."""

    def on_exception(self, *_: Any) -> None:
        for bar in (self._val_progress_bar, self._train_progress_bar):
            if bar is not None:
                bar.close()


def fit(
    network: Network,
    recipe: Recipe,
    train: TrainingSlices,
    val: PlainSlices | None,
    checkpoints: Path,
) -> list[dict[str, float]]:
    """Train the network in place, from the last checkpoint if there is one.

    The evidence recipe keeps an average of its last weights. The classic
    recipe stops early on validation loss and keeps the epoch with the best validation accuracy.

    Returns:
        For each epoch: `epoch` and `train_loss`, and with `val` also `val_loss` and `val_accuracy`.
    """
    task = _Task(network, recipe, train)
    network.to(memory_format=torch.channels_last)
    last, best = checkpoints / LAST, checkpoints / BEST
    save = partial(ModelCheckpoint, checkpoints, enable_version_counter=False)
    callbacks: list[Callback] = [_Bar(refresh_rate=1 if sys.stderr.isatty() else 100)]
    stops_early = recipe.classic and val is not None
    if stops_early:
        callbacks.append(EarlyStopping("val_loss", patience=_PATIENCE))
        callbacks.append(save(best.stem, monitor="val_accuracy", mode="max"))
    elif not recipe.classic:
        callbacks.append(_RecentAverage())
    callbacks.append(save(last.stem))  # After the others, so that it holds this epoch's best score.
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        warnings.filterwarnings("ignore", module="lightning")
        trainer = lightning.Trainer(
            accelerator="cuda" if torch.cuda.is_available() else "cpu",
            devices=1,
            precision=_precision(),
            max_epochs=recipe.epochs,
            callbacks=callbacks,
            plugins=[WholeFiles()],
            logger=False,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            limit_val_batches=1.0 if val else 0,
            enable_model_summary=False,
        )
        try:
            trainer.fit(
                task,
                val_dataloaders=DataLoader(val, recipe.batch_size) if val else None,
                ckpt_path=last if last.exists() else None,
                weights_only=True,
            )
        except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM, the latter as a success.
            raise TumorSenseError("Training was stopped. Repeat the command to resume.") from None
    if stops_early:
        task.load_state_dict(torch.load(best, "cpu")["state_dict"])
    network.cpu().eval()
    return task.history


def _precision() -> Literal["bf16-mixed", "32-true"]:
    """Choose bfloat16 where it pays. A CPU that lacks it emulates it, many times slower."""
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "32-true"
    half, full = (
        min(timeit.repeat(partial(torch.mm, values, values), number=2, repeat=3))
        for values in (torch.ones(384, 384, dtype=kind) for kind in (torch.bfloat16, torch.float32))
    )
    return "bf16-mixed" if 1.3 * half < full else "32-true"
