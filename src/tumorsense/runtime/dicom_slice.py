"""A lone DICOM slice: analysed as a picture once it is upright, and then measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis, Maps
from tumorsense.core.scan import Scan
from tumorsense.core.study import Lesion
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import Head, find_head
from tumorsense.runtime.slices import analyze_slice
from tumorsense.runtime.volume.doubt import with_doubt
from tumorsense.runtime.volume.lesions import measure

_ONE_SLICE = "The study is a single slice, so it covers only part of the brain."


def analyze_lone_slice(model: Model, scan: Scan) -> Analysis:
    """Analyse a (row, column) scan that has an affine, a pixel spacing or a DICOM source."""
    head = find_head(scan)
    axis = head.upright.order.index(0)
    picture = Scan(head.cut(axis, 0), colour=scan.colour, spacing=head.upright.pixel_spacing(axis))
    found = analyze_slice(model, picture)
    maps = found.maps and Maps(
        partial(_stored, head, found.maps.heatmap),
        partial(_stored, head, found.maps.mask),
        partial(_lesions, head, found.maps.mask),
    )
    return with_doubt(replace(found, scan=scan, maps=maps), _ONE_SLICE if scan.dicom else None)


def _stored(head: Head, draw: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """Turn an upright map back to the way that the file stores the slice."""
    values = draw()
    stored, upright = head.blank(values.dtype.type)
    upright[:] = values.reshape(upright.shape)
    return stored


def _lesions(head: Head, draw: Callable[[], NDArray[np.bool_]]) -> tuple[Lesion, ...]:
    count, regions = cv2.connectedComponents(draw().view(np.uint8))
    parts = sorted((regions == number for number in range(1, count)), key=lambda part: -part.sum())
    shape = head.pixels.shape
    return tuple(measure(head, (0, 0, 0), part.view(np.uint8).reshape(shape)) for part in parts)
