"""What the model said about each labelled scan, small enough to keep for a whole dataset."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import ReadError
from tumorsense.core.labels import NO_TUMOR, UNTYPED
from tumorsense.core.scan import Scan
from tumorsense.datasets.duplicates.thumbnails import read_each
from tumorsense.datasets.layouts.mask_files import is_volume
from tumorsense.datasets.rows import Row
from tumorsense.runtime.analyzer import Analyzer


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row beside its analysis, less the pixels.

    Attributes:
        row: The truth.
        status: As in Analysis, like the five fields after it.
        volume: Whether the row is a whole study.
        dice: None without a true mask, or for a model that draws no outlines. A miss scores 0.
        cam_hit: Whether the Grad-CAM peaks inside the true mask. A miss does not.
        cam_chance: The share of the scan that the true mask covers.
        skull_stripped: As in Study. None for a slice, and when refused.
    """

    row: Row
    status: str
    label: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    logits: tuple[float, ...] = ()
    gate: float | None = None
    volume: bool = False
    dice: float | None = None
    cam_hit: bool | None = None
    cam_chance: float | None = None
    skull_stripped: bool | None = None

    @property
    def has_tumor(self) -> bool:
        """Whether there truly is a tumour."""
        return self.row.label != NO_TUMOR

    @property
    def typed(self) -> bool:
        """Whether the truth is one of the model's four labels."""
        return self.row.label != UNTYPED

    @property
    def alarms(self) -> bool:
        """Whether the answer is a tumour, of any type."""
        return self.label not in (NO_TUMOR, None)

    @property
    def clears_ok(self) -> bool:
        """Whether the answer is `no_tumor`, with no warning."""
        return self.label == NO_TUMOR and self.status == "ok"

    @property
    def correct(self) -> bool:
        """Whether the label is right. Any type is right for an untyped tumour."""
        return self.label == self.row.label if self.typed else self.alarms

    @property
    def confidence(self) -> float:
        """The probability of the label given, or 0 for a refusal."""
        return self.probabilities[self.label] if self.label else 0.0

    @property
    def patient(self) -> str:
        """What to resample by. A scan of no known patient stands alone."""
        return self.row.person or str(self.row.path)


class Run(NamedTuple):
    """The outcomes in row order, and the cause for each row that could not be read."""

    outcomes: list[Outcome]
    unreadable: dict[Row, str]


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], str]) -> dict[str, list[Outcome]]:
    """Return the outcomes under each name, in its order. Empty text becomes `unknown`."""
    groups = defaultdict(list)
    for outcome in sorted(outcomes, key=key):
        groups[key(outcome) or "unknown"].append(outcome)
    return dict(groups)


def run_rows(
    analyzer: Analyzer,
    rows: Sequence[Row],
    advance: Callable[[], object] = lambda: None,
    on_read: Callable[[Row, Scan], object] = lambda row, scan: None,
) -> Run:
    """Analyse every row as a user's call would. Rows run side by side on a few threads.

    `on_read` gets each decoded scan, so that whatever else needs it does not decode it again.
    """

    def one(row: Row) -> Outcome:
        scan = row.read_any()
        on_read(row, scan)
        return outcome_of(row, analyzer.analyze(scan))

    run = Run([], {})
    results = read_each(rows, one)
    for row, result in zip(rows, results, strict=True):
        if isinstance(result, ReadError):
            run.unreadable[row] = str(result)
        else:
            run.outcomes.append(result)
        advance()
    return run


def outcome_of(row: Row, analysis: Analysis) -> Outcome:
    """Compare an analysis with its row's mask, if it has one."""
    dice = cam_hit = cam_chance = None
    volume = analysis.scan.pixels.ndim == 3
    if analysis.scan.refusal:  # By its header, so there are no pixels. It is a miss all the same.
        volume |= row.path.is_dir() or is_volume(row.path)
        if row.mask and row.label != NO_TUMOR:
            dice, cam_hit = 0.0 if analysis.outlines else None, False
    elif (masks := row.read_masks(analysis.scan)) and masks[0].any():
        truth = masks[0]
        peak = int(analysis.heatmap.argmax())
        cam_hit = bool(analysis.heatmap.flat[peak] > 0 and truth.flat[peak])
        cam_chance = float(truth.mean())
        if analysis.outlines:
            both = np.count_nonzero(analysis.mask & truth)
            dice = 2 * both / (np.count_nonzero(analysis.mask) + np.count_nonzero(truth))
    return Outcome(
        row,
        analysis.status,
        analysis.label,
        analysis.probabilities,
        analysis.reason,
        analysis.logits,
        analysis.gate,
        volume,
        dice,
        cam_hit,
        cam_chance,
        analysis.study.skull_stripped if analysis.study else None,
    )
