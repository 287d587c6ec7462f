"""The heatmap and outline of a slice that has a tumour, on the slice's own grid."""

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.labels import TUMOR_TYPES
from tumorsense.models.predictor import Raw
from tumorsense.preprocess.slices import Placement

_OUTSIDE = -30.0


def grad_cam(raw: Raw, label: str, placement: Placement) -> NDArray[np.float32]:
    """Return a tumour type's Grad-CAM, not yet scaled, so that slices can be compared."""
    return placement.to_slice(np.maximum(raw.evidence[TUMOR_TYPES.index(label)], 0))


def heatmap(raw: Raw, label: str, placement: Placement) -> NDArray[np.float32]:
    """Return the Grad-CAM with its peak at 1."""
    cam = grad_cam(raw, label, placement)
    if (peak := cam.max()) > 0:
        cam /= peak
    return cam


def outline(raw: Raw, label: str, placement: Placement) -> NDArray[np.bool_]:
    """Return the tumour's mask. It always holds the heatmap's peak, so the two agree."""
    if raw.outline is None:
        return np.zeros(placement.shape, bool)
    odds = placement.to_slice(raw.outline, _OUTSIDE)
    peak = int(grad_cam(raw, label, placement).argmax())
    # A faint finding may reach even odds nowhere; it is then outlined just below its peak.
    height = float(odds.flat[peak])
    mask = odds > min(0.0, height - 1.5)
    count, found = cv2.connectedComponents(mask.view(np.uint8))
    regions = np.asarray(found, np.int32)
    if count > 2:
        # Other regions stay only if they are about as convincing as the main one.
        strong = regions[odds >= max(0.75 * height, 1.0)]
        keep = np.zeros(count, bool)
        keep[strong] = keep[regions.flat[peak]] = True
        mask = keep[regions]
    return mask
