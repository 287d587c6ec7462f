"""How the head lies in the picture."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pose:
    """A random mirroring, turn, zoom, stretch and shift.

    Attributes:
        degrees: The largest turn.
        zoom: The smallest and largest scale.
        slack: The largest shift and stretch, as a share.
        quarter_turns: The chance of a further turn by one, two or three right angles.
    """

    degrees: float
    zoom: tuple[float, float]
    slack: float = 0.0
    quarter_turns: float = 0.0

    def draw(self, rng: Generator, source: int, size: int) -> NDArray[np.float64]:
        """Return the (2, 3) matrix from a square of side `source` to one of side `size`."""
        quarters = rng.integers(1, 4) * (rng.random() < self.quarter_turns)
        angle = np.radians(rng.uniform(-self.degrees, self.degrees) + 90 * quarters)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        stretch, shift = rng.uniform(-self.slack, self.slack, (2, 2))
        scale = size / source * rng.uniform(*self.zoom) * (1 + stretch)
        linear = turn * scale * [rng.choice([-1, 1]), 1]
        centre = (size - 1) / 2 + size * shift
        return np.column_stack([linear, centre - linear @ np.full(2, (source - 1) / 2)])


USUAL = Pose(18, (0.88, 1.18), slack=0.05, quarter_turns=0.2)
DISTANT = Pose(10, (0.6, 0.9), slack=0.08, quarter_turns=0.1)
"""A viewer's frame or a long neck keeps the crop from closing in on the head."""
CLOSE = Pose(15, (1.2, 1.7), slack=0.1, quarter_turns=0.1)
"""A small field of view, as for the pituitary, or a picture that was cropped."""
