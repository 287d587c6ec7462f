"""The first format of `model.json`.

A folder's identity is a hash of these classes as they are dumped, and `--resume` and DICOM UIDs
depend on it. So no field here may be added, moved or given another default.
"""

from typing import Any, Literal

from pydantic import Field, field_validator

from tumorsense.core.labels import LABELS
from tumorsense.models.spec import Calibration, Frozen, Network, Spec


class _Calibration(Frozen):
    presence_scale: float = Field(default=1.0, gt=0)
    presence_bias: float = 0.0
    type_scale: float = Field(default=1.0, gt=0)
    tumor_confidence: float = Field(default=0.9, ge=0, le=1)
    clear_confidence: float = Field(default=0.9, ge=0, le=1)


class Format1(Frozen):
    """A description with fixed labels, one network, and the same thresholds on every sequence."""

    format_version: int = 1
    name: str
    recipe: Literal["evidence", "resnet50"]
    backbone: str
    labels: tuple[str, ...] = LABELS
    size: int = Field(ge=32, le=1024)
    calibration: _Calibration = _Calibration()
    study_calibration: _Calibration = _Calibration()
    gate_threshold: float = 0.0
    training: dict[str, Any] = Field(default_factory=dict)
    checksums: dict[str, str] = Field(default_factory=dict)

    @field_validator("labels")
    @classmethod
    def _check_labels(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if labels != LABELS:
            raise ValueError(f"it must list the labels {', '.join(LABELS)}, in order")
        return labels

    def identifying_text(self) -> str:
        """Return what the folder's identity is a hash of."""
        return self.model_dump_json(exclude={"name", "training"})

    def upgraded(self) -> Spec:
        """Return the current description that gives the same answers."""
        return Spec(
            name=self.name,
            recipe=self.recipe,
            sequences=("t1", "t1c", "flair"),
            networks=(Network(backbone=self.backbone, size=self.size),),
            calibration=Calibration(**self.calibration.model_dump()),
            study_calibration=Calibration(**self.study_calibration.model_dump()),
            gate_threshold=self.gate_threshold,
            sequence_confidence=0,
            never_cleared_on=(),
            training=self.training,
            checksums=self.checksums,
        )
