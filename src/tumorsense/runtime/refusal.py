"""Recognising what is not a brain MRI slice."""

from tumorsense.core.scan import Scan
from tumorsense.models.spec import Spec
from tumorsense.runtime.reading import Reading

SMALLEST_SIDE = 32
_MOST_COLOUR = 0.2  # Arrows, logos and a drawn outline stay well below this share.


def picture_refusal(scan: Scan) -> str | None:
    """Return why a picture cannot be MRI, from its size and colour alone."""
    if min(scan.pixels.shape) < SMALLEST_SIDE:
        return f"The picture is under {SMALLEST_SIDE} pixels on a side, too small to read."
    if scan.colour > _MOST_COLOUR:
        return "This is a colour picture, and MRI is grey. Use the scan without a colour overlay."
    return None


def looks_like_brain(reading: Reading, spec: Spec) -> bool:
    """Say whether a slice passes the gate. Every slice does if the model has none."""
    return reading.outputs.gate is None or bool(reading.outputs.gate >= spec.gate_threshold)


def slice_refusal(reading: Reading, spec: Spec) -> str | None:
    """Return why a slice is not brain MRI, from what the network saw."""
    if reading.blank:
        return "The picture is blank."
    if not looks_like_brain(reading, spec):
        return (
            "This does not look like a brain MRI slice. "
            "CT, X-ray, other organs, photos and documents are not analysed."
        )
    return None
