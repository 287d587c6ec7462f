"""`model.json`: everything about a model except its weights."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tumorsense.core.labels import LABELS

FORMAT_VERSION = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Calibration(_Frozen):
    """From logits to probabilities and statuses.

    Attributes:
        presence_scale: Multiplies the log-odds that there is a tumour.
        presence_bias: Is then added to them.
        type_scale: Multiplies the logits of the three types.
        tumor_confidence: A tumour type less probable than this is uncertain.
        clear_confidence: A `no_tumor` less probable than this is uncertain.
    """

    presence_scale: float = Field(default=1.0, gt=0)
    presence_bias: float = 0.0
    type_scale: float = Field(default=1.0, gt=0)
    tumor_confidence: float = Field(default=0.9, ge=0, le=1)
    clear_confidence: float = Field(default=0.9, ge=0, le=1)


class Spec(_Frozen):
    """A model's description.

    Attributes:
        name: What results call the model.
        recipe: `evidence` networks also give an outline, a refusal score and the sequence.
        backbone: Its timm name.
        size: The side of the square that `prepare` makes.
        calibration: For single slices.
        study_calibration: For whole studies.
        gate_threshold: A slice whose `gate` output is lower is not brain MRI.
        training: The settings and a summary of the data, for the card.
        checksums: SHA-256 by file name.
    """

    format_version: int = FORMAT_VERSION
    name: str
    recipe: Literal["evidence", "resnet50"]
    backbone: str
    labels: tuple[str, ...] = LABELS
    size: int = Field(ge=32, le=1024)
    calibration: Calibration = Calibration()
    study_calibration: Calibration = Calibration()
    gate_threshold: float = 0.0
    training: dict[str, Any] = {}
    checksums: dict[str, str] = {}
