"""What a set of training slices can teach, and what it cannot."""

from collections.abc import Set

from tumorsense.core.errors import DataError
from tumorsense.core.labels import LABELS, NO_TUMOR, TUMOR_TYPES
from tumorsense.core.wording import either
from tumorsense.models.spec import Calibration

_NO_TYPE = 1e-6  # As a type scale, it makes the three types equally probable.


def require_teachable(labels: Set[str], fine_tuning: bool) -> None:
    """Refuse labels from which a model would learn to give one answer to every scan."""
    if labels <= {NO_TUMOR}:
        raise DataError(
            "No slice to learn from shows a tumour, so the model would learn never to find one."
        )
    if len(labels) < 2 and not fine_tuning:
        raise DataError("A new model needs scans of at least two labels. Try --from bundled.")


def limits(labels: Set[str], fine_tuning: bool) -> list[str]:
    """Return what the user and the card must say about labels that the slices lack."""
    missing = [label for label in LABELS if label not in labels]
    if not missing:
        return []
    if not fine_tuning and labels.isdisjoint(TUMOR_TYPES):
        return ["No training slice has a tumour type, so the type is always uncertain."]
    effect = "may have unlearned" if fine_tuning else "has not learned"
    return [f"No training slice is labelled {either(missing)}, so the model {effect} that."]


def starting_calibration(earlier: Calibration | None, labels: Set[str]) -> Calibration:
    """Keep a model from naming a type until it has been taught one."""
    typed = not labels.isdisjoint(TUMOR_TYPES)
    if earlier is None or earlier.type_scale <= _NO_TYPE:
        update = {"type_scale": 1.0 if typed else _NO_TYPE}
        return (earlier or Calibration()).model_copy(update=update)
    return earlier
