"""What a model said about each labelled scan, small enough to keep for a whole dataset."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from tumorsense.core.errors import DataError
from tumorsense.core.evidence import Evidence
from tumorsense.core.files import write_whole
from tumorsense.core.labels import NO_TUMOR, TUMOR_LABELS, UNTYPED, LabelSet
from tumorsense.datasets.duplicates.thumbnails import Thumbnails
from tumorsense.datasets.rows import Row
from tumorsense.evaluation.overlap import Overlap
from tumorsense.models.spec import Spec
from tumorsense.runtime.status import Verdict, decide

OUT_OF_FOLD = "out of fold"


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row beside its analysis, less the pixels.

    Attributes:
        labels: The model's.
        truth: The row's label in the model's words. See `truth_of`.
        name: What a report may call the scan. For a DICOM study it is not the path.
        volume: Whether the row is a whole study.
        gate: As in Analysis.
        dice: Of the answer's mask. A miss scores 0. None without a reference for its region.
        regions: A study's scores, for each region that both it and its reference have.
        cam_hit: Whether the Grad-CAM peaks inside the reference. A miss does not.
        cam_chance: The share of the scan that the reference covers.
        skull_stripped: As in Study. None for a slice, and when refused.
        fold: The name of the fold whose model gave the answer, if any.
        source_left_out: Whether that model was trained without the row's whole source.
    """

    row: Row
    labels: LabelSet
    truth: str | None
    evidence: Evidence
    verdict: Verdict
    name: str = ""
    volume: bool = False
    gate: float | None = None
    dice: float | None = None
    regions: dict[str, Overlap] = field(default_factory=dict)
    cam_hit: bool | None = None
    cam_chance: float | None = None
    skull_stripped: bool | None = None
    fold: str = ""
    source_left_out: bool = False

    @property
    def label(self) -> str | None:
        """The answer, or None for a refusal."""
        return self.verdict.label

    @property
    def ok(self) -> bool:
        """Whether the answer came with no warning."""
        return self.verdict.status == "ok"

    @property
    def has_tumor(self) -> bool:
        """Whether there truly is a finding."""
        return self.labels.is_finding(self.truth)

    @property
    def typed(self) -> bool:
        """Whether the truth is one of the model's labels."""
        return self.truth in self.labels.keys

    @property
    def found(self) -> bool:
        """Whether the answer is a finding, of any type."""
        return self.labels.is_finding(self.label)

    @property
    def cleared(self) -> bool:
        """Whether the answer is the negative label, with no warning."""
        return self.ok and not self.found

    @property
    def correct(self) -> bool:
        """Whether the label is right. Any type is right for an untyped tumour."""
        return self.label == self.truth if self.typed else self.has_tumor and self.found

    @property
    def confidence(self) -> float:
        """The probability of the label given, or 0 for a refusal."""
        return self.verdict.probabilities[self.label] if self.label else 0.0

    @property
    def patient(self) -> str:
        """What to resample by. A scan of no known patient stands alone."""
        return self.row.person or str(self.row.path)

    def under(self, spec: Spec) -> Outcome:
        """Decide again under another calibration of the same weights.

        A tumour that is no longer found loses its outline. One that is newly found has none yet.
        """
        again = replace(self, verdict=decide(self.evidence, spec))
        if again.found or not self.found:
            return again
        regions = {name: score.missed() for name, score in self.regions.items()}
        return replace(
            again, dice=self.dice and 0.0, cam_hit=self.cam_hit and False, regions=regions
        )


@dataclass(frozen=True)
class Evaluation:
    """A model's outcomes on one split, or those of several folds' models.

    Attributes:
        outcomes: For every row that could be read.
        split: Its name.
        model: Its identity.
        left_out: The rows that are not a fair test, each with its key in `evaluate.LEFT_OUT`.
        unreadable: The other rows, each with its cause.
        thumbnails: Of each file that was read, to recognise it by.
    """

    outcomes: list[Outcome]
    split: str = OUT_OF_FOLD
    model: str = ""
    left_out: dict[Row, str] = field(default_factory=dict)
    unreadable: dict[Row, str] = field(default_factory=dict)
    thumbnails: Thumbnails = field(default_factory=dict)

    @property
    def clean(self) -> list[Outcome]:
        """The outcomes on pictures and patients that are new to the model."""
        return [outcome for outcome in self.outcomes if outcome.row not in self.left_out]


def truth_of(label: str, labels: LabelSet) -> str | None:
    """Return a dataset's label as a model spells it, or None if the model cannot give it.

    It is UNTYPED for a tumour of no given type, and for any tumour if the model tells no types.
    """
    if key := labels.find(label):
        return key
    if label == NO_TUMOR:  # The loader's spelling of "healthy", "normal" and the like.
        return labels.negative
    if labels.keys == (UNTYPED, NO_TUMOR) and label in TUMOR_LABELS.types:
        return UNTYPED
    return UNTYPED if label == UNTYPED and labels.negative == NO_TUMOR else None


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], str]) -> dict[str, list[Outcome]]:
    """Return the outcomes under each name, in its order. Empty text becomes `unknown`."""
    groups = defaultdict(list)
    for outcome in sorted(outcomes, key=key):
        groups[key(outcome) or "unknown"].append(outcome)
    return dict(groups)


def count_patients(outcomes: Iterable[Outcome]) -> int:
    """Count the distinct patients."""
    return len({outcome.patient for outcome in outcomes})


def save_outcomes(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Keep outcomes as JSON, for a later run to calibrate on."""
    fields = TypeAdapter(list[Outcome]).dump_python(list(outcomes))
    write_whole(path, json.dumps(fields, default=str))


def load_outcomes(path: Path) -> list[Outcome]:
    """Read what `save_outcomes` wrote."""
    try:
        return TypeAdapter(list[Outcome]).validate_python(json.loads(path.read_bytes()))
    except OSError, ValueError:
        raise DataError(
            f"{path} does not hold readable outcomes. Delete it to redo them."
        ) from None
