"""Masks of balls in the drawn heads of `heads`, whose true sizes are known."""

import numpy as np

from tests.builders.heads import CENTRE


def paint(scan, *balls):
    """Return a label map on a scan's grid. A ball is its place, its radius and its value."""
    voxels = np.moveaxis(np.indices(scan.pixels.shape, np.float32), 0, -1)
    places = voxels @ scan.affine[:3, :3].T + scan.affine[:3, 3] - CENTRE
    values = np.zeros(scan.pixels.shape, np.uint8)
    for place, radius, value in balls:
        values[((places - place) ** 2).sum(axis=-1) < radius**2] = value
    return values


def ball_ml(radius):
    return 4 / 3 * np.pi * radius**3 / 1000
