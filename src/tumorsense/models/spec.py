"""`model.json`: everything about a model except its weights."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tumorsense.core.labels import REGIONS, SEQUENCES, TUMOR_LABELS, LabelSet, Region

FORMAT_VERSION = 2
WEIGHTS = "model.onnx"


class Frozen(BaseModel):
    """A part of the description."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Thresholds(Frozen):
    """How probable a label must be for its answer to be `ok`, on one sequence.

    Attributes:
        tumor_confidence: For a type. None if held-out scans have not shown that types can be told
            apart on this sequence.
        clear_confidence: For the negative label. None if no probability is high enough.
    """

    tumor_confidence: float | None = Field(default=0.9, ge=0, le=1)
    clear_confidence: float | None = Field(default=0.9, ge=0, le=1)


class Calibration(Thresholds):
    """From logits to probabilities and statuses.

    Its own two thresholds are those for a sequence that is in doubt, or not in `by_sequence`.

    Attributes:
        presence_scale: Multiplies the log-odds that there is a finding.
        presence_bias: Is then added to them.
        type_scale: Multiplies the logits of the types.
        by_sequence: The thresholds of each sequence that has its own.
    """

    presence_scale: float = Field(default=1.0, gt=0)
    presence_bias: float = 0.0
    type_scale: float = Field(default=1.0, gt=0)
    by_sequence: dict[str, Thresholds] = {}

    def at(self, sequence: str | None) -> Thresholds:
        """Return the thresholds for a sequence."""
        return self.by_sequence.get(sequence or "", self)


class Network(Frozen):
    """One ONNX file.

    Attributes:
        file: Its name in the model's folder.
        backbone: Its timm name.
        size: The side of the square that `prepare` makes for it.
        outputs: The outputs to use. If None, all that the file has and the runtime knows.
        hands_over_below: A slice whose likeliest label is less probable than this, before
            calibration, goes on to the next network.
    """

    file: str = Field(default=WEIGHTS, pattern=r"^\w[\w.-]*\.onnx$")
    backbone: str
    size: int = Field(ge=32, le=1024)
    outputs: tuple[str, ...] | None = None
    hands_over_below: float = Field(default=1.0, ge=0, le=1)


class Spec(Frozen):
    """A model's description.

    Attributes:
        name: What results call the model.
        recipe: The name of the training recipe that made it.
        labels: What the `logits` output names.
        sequences: What the `sequence` output names.
        regions: What outlines mark, outermost first. The `regions` output has a map of each.
        networks: The fastest first, and the most accurate last.
        calibration: For single slices.
        study_calibration: For whole studies.
        gate_threshold: A slice whose `gate` output is lower is not brain MRI.
        sequence_confidence: A sequence less probable than this is in doubt.
        never_cleared_on: Sequences on which findings are often invisible. A study that has no
            other is never cleared.
        training: The settings and a summary of the data, for the card.
        checksums: SHA-256 by file name.
    """

    format_version: Literal[2] = 2
    name: str
    recipe: str = "evidence"
    labels: LabelSet = TUMOR_LABELS
    sequences: tuple[str, ...] = SEQUENCES
    regions: tuple[Region, ...] = REGIONS
    networks: tuple[Network, ...] = Field(min_length=1)
    calibration: Calibration = Calibration()
    study_calibration: Calibration = Calibration()
    gate_threshold: float = 0.0
    sequence_confidence: float = Field(default=0.8, ge=0, le=1)
    never_cleared_on: tuple[str, ...] = ("t1",)
    training: dict[str, Any] = {}
    checksums: dict[str, str] = {}

    @property
    def backbone(self) -> str:
        """The most accurate network's backbone."""
        return self.networks[-1].backbone

    @property
    def size(self) -> int:
        """The side of the most accurate network's input."""
        return self.networks[-1].size

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        named = {*self.sequences, *self.never_cleared_on}
        named.update(self.calibration.by_sequence, self.study_calibration.by_sequence)
        named.update(*(region.sequences for region in self.regions))
        if unknown := sorted(named - set(SEQUENCES)):
            raise ValueError(f"{unknown[0]} is not one of the sequences {', '.join(SEQUENCES)}")
        values = {region.value for region in self.regions if 0 < region.value < 256}
        if not len(values) == len({region.name for region in self.regions}) == len(self.regions):
            raise ValueError("each region needs its own name, and its own value from 1 to 255")
        return self
