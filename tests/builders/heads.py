"""A drawn head in patient space, and a stand-in network that finds bright balls in it.

Together they test the study logic against known sizes and sides, whatever the bundled weights.
"""

from itertools import permutations

import cv2
import numpy as np

from tests.builders.models import FORMAT_1
from tests.builders.volumes import make_affine
from tumorsense.core.labels import SEQUENCES
from tumorsense.core.scan import Scan
from tumorsense.models.predictor import Model, Outputs
from tumorsense.models.spec import Calibration, Spec
from tumorsense.runtime.analyzer import Analyzer

CENTRE = np.array([90.0, -40.0, 25.0])  # In LPS, far from the origin, as in many files.
LEFT_BALL = ((30, -20, 10), 16)  # Millimetres from the head's centre, and the radius.
RIGHT_BALL = ((-32, 25, -10), 11)
ORDERS = list(permutations(range(3)))
_GREYS = {"t1": 290, "t1c": 400, "t2": 455, "flair": 345}
_SQUARE = np.ones((5, 5), np.uint8)
_RADII = np.array([76.0, 92.0, 72.0])


def head_scan(
    *balls, plane="axial", spacing=(2.0, 2.0, 2.0), tilt=0.0, neck_mm=0, scalp=True, sequence="t1c"
):
    """Return a Scan of an ellipsoid with a bright scalp, a dark skull and bright balls.

    The grey of its brain tells a BallPredictor the sequence.
    """
    affine = make_affine(plane, spacing, (0, 0, 0), tilt)
    field = np.abs(make_affine(plane, (1, 1, 1))[:3, :3]).T @ [170, 200, 164 + neck_mm]
    shape = np.round(field / spacing).astype(int)
    affine[:3, 3] = CENTRE - [0, 0, neck_mm / 2] - affine[:3, :3] @ (shape - 1) / 2
    index = np.ogrid[tuple(slice(length) for length in shape)]
    x, y, z = (
        np.float32(sum(row[axis] * index[axis] for axis in range(3)) + row[3] - middle)
        for row, middle in zip(affine[:3], CENTRE, strict=True)
    )
    depth = np.sqrt((x / _RADII[0]) ** 2 + (y / _RADII[1]) ** 2 + (z / _RADII[2]) ** 2)
    neck = (z < 0) & (np.hypot(x, y) < 50) & bool(neck_mm)
    layers = [neck | (depth < 0.88), depth < 0.93, depth < 1]
    folds = 30 * np.sin((x + z) / 4) + 30 * np.sin((y - z) / 5)  # Or a slice is a flat drawing.
    greys = [_GREYS[sequence] + folds, 60 * scalp, 1000 * scalp]
    pixels = np.select(layers, greys).astype(np.uint16)
    for (left, back, up), radius in balls:
        pixels[(x - left) ** 2 + (y - back) ** 2 + (z - up) ** 2 < radius**2] = 1000
    grain = np.random.default_rng(0).integers(0, 30, shape, np.uint16)  # Or it is a label map.
    return Scan(pixels + grain * (pixels > 0), "head", affine)


def cropped(scan, axis, start, stop):
    """Keep some slices along a stored axis."""
    affine = scan.affine.copy()
    affine[:3, 3] += start * affine[:3, axis]
    return Scan(scan.pixels.take(range(start, stop), axis), scan.name, affine)


def restored(scan, order, flips):
    """Store the same head with its axes reordered and then flipped."""
    pixels, affine = scan.pixels.transpose(order), scan.affine[:, [*order, 3]]
    for axis in flips:
        affine[:3, 3] += (pixels.shape[axis] - 1) * affine[:3, axis]
        affine[:3, axis] *= -1
    return Scan(np.flip(pixels, tuple(flips)), scan.name, affine)


def from_centre(scan, voxel):
    """Return a voxel's LPS millimetres from the head's centre."""
    return (scan.affine @ [*voxel, 1])[:3] - CENTRE


def _by_grey(image):
    brain = image[np.abs(image - 0.4) < 0.2]
    grey = 1030 * np.median(brain) - 15 if brain.size > 0.1 * image.size else 0
    return min(_GREYS, key=lambda sequence: abs(_GREYS[sequence] - grey)) if grey else None


class BallPredictor:
    """Calls whatever is bright and well inside the head a meningioma.

    Args:
        outlines: If False, it gives only what a model of the classic recipe does.
        regions: Whether it gives them: the core is the ball, the whole reaches two pixels further,
            and the ball's outer two pixels enhance.
        gate: Gives an image's log-odds of being brain.
        blind: Says whether it overlooks everything in an image.
        sequence: Gives an image's sequence, or its logits, or None if it does not show.
        ceiling: The highest log-odds that it gives.
    """

    def __init__(
        self,
        outlines=True,
        regions=False,
        gate=lambda _: 5.0,
        blind=lambda _: False,
        sequence=_by_grey,
        ceiling=9,
    ):
        self.gate, self.blind, self.sequence, self.ceiling = gate, blind, sequence, ceiling
        self.outputs = ["logits", "evidence"] + ["outline", "gate", "sequence"] * outlines
        self.outputs += ["regions"] * regions
        self.images = []

    def run(self, images):
        self.images += images
        return [self._one(image) for image in images]

    def _one(self, image):
        # Flooding from outside crosses air and the scalp, and stops at the brain.
        odd = np.pad(np.uint8(np.abs(image - 0.4) > 0.2), 1, constant_values=1)
        inner = cv2.floodFill(odd, None, (0, 0), 2, flags=8)[1][1:-1, 1:-1] != 2
        inner = cv2.erode(np.uint8(inner), _SQUARE) * (not self.blind(image))
        odds = np.clip(20 * (image * inner - 0.7), -9, self.ceiling).astype(np.float32)
        sequence = self.sequence(image)
        if not isinstance(sequence, list):
            sequence = [9 * (each == sequence) for each in SEQUENCES]
        rim = np.minimum(odds, -cv2.erode(odds, _SQUARE))
        outputs = {
            "logits": np.float32([odds.max() - 6, odds.max(), odds.max() - 6, 0]),
            "evidence": np.stack([odds - 2, odds + 4, odds - 2]),
            "outline": odds,
            "gate": self.gate(image),
            "sequence": np.float32(sequence),
            "regions": np.stack([cv2.dilate(odds, _SQUARE), odds, rim]),
        }
        return Outputs(**{name: outputs[name] for name in self.outputs})


def ball_analyzer(bias=0, spec=None, **options):
    """Return an Analyzer whose network is a BallPredictor, at `analyzer.model.predictors[0]`.

    Args:
        bias: Its study calibration's.
        spec: Other fields of its Spec.
        options: The predictor's.
    """
    model = Model(FORMAT_1, predictors=[BallPredictor(**options)])
    fields = {"networks": model.spec.networks, "study_calibration": Calibration(presence_bias=bias)}
    model.spec, model.identity = Spec(name="balls", **fields | (spec or {})), "balls@0"
    return Analyzer(model)


def analyze_balls(source, **options):
    return ball_analyzer(**options).analyze(source)
