"""Which classes a new model has, and what its training slices cannot teach of them."""

from collections.abc import Set

from tumorsense.core.errors import DataError
from tumorsense.core.labels import NO_TUMOR, TUMOR_LABELS, UNTYPED, LabelSet
from tumorsense.models.spec import Calibration

_NO_TYPE = 1e-6  # As a type scale, it makes the types equally probable.


def choose_labels(given: Set[str], start: LabelSet | None) -> LabelSet:
    """Keep the starting model's classes, or the usual ones, if they tell the given labels apart."""
    known = start or TUMOR_LABELS
    untyped = {UNTYPED} if known.noun == TUMOR_LABELS.noun and UNTYPED not in known.keys else set()
    keys = [known.find(label) for label in given - untyped]
    if None not in keys and len(set(keys)) == len(keys):
        return known
    negative = NO_TUMOR if NO_TUMOR in given else None
    own = (*sorted(given - {NO_TUMOR}), *filter(None, [negative]))
    if len(own) < 2:
        raise DataError(f"Every scan is labelled {own[0]}. A model needs at least two labels.")
    names = {key: name for key, name in known.names.items() if key in own}
    return LabelSet(own, negative, names, noun=None if None in keys else known.noun)


def require_teachable(taught: Set[str | None], labels: LabelSet, fine_tuning: bool) -> None:
    """Refuse slices from which a model would learn to give one answer to every scan."""
    if taught <= {labels.negative}:
        finding = labels.noun or "finding"
        raise DataError(
            f"No slice to learn from shows a {finding}, so the model would learn never to find one."
        )
    if len(taught) < 2 and not fine_tuning:
        raise DataError("A new model needs scans of at least two labels. Try --from bundled.")


def limits(taught: Set[str | None], labels: LabelSet, fine_tuning: bool) -> list[str]:
    """Return what the user and the card must say about labels that the slices lack."""
    missing = [key for key in labels.keys if key not in taught]
    if not missing:
        return []
    if not fine_tuning and taught.isdisjoint(labels.types):
        return ["No training slice has a tumour type, so the type is always uncertain."]
    effect = "may have unlearned" if fine_tuning else "has not learned"
    return [f"No training slice is labelled {labels.either(missing)}, so the model {effect} that."]


def with_types(calibration: Calibration, taught: Set[str | None], labels: LabelSet) -> Calibration:
    """Keep a model from favouring a type until it has been taught one."""
    typed = not taught.isdisjoint(labels.types)
    return calibration.model_copy(update={"type_scale": 1.0 if typed else _NO_TYPE})


def knows_types(calibration: Calibration) -> bool:
    """Whether a calibration is that of a model which was taught types."""
    return calibration.type_scale > _NO_TYPE
