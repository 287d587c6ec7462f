"""The analysis of a single slice: a picture, or a lone slice with geometry."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis
from tumorsense.core.evidence import Concern, Evidence
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Segmentation
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import Head, find_head
from tumorsense.runtime.answer import answer
from tumorsense.runtime.explain import SliceMaps, Values
from tumorsense.runtime.reading import read_slice
from tumorsense.runtime.refusal import picture_refusal, slice_refusal
from tumorsense.runtime.sequences import guess_sequence

_ONE_SLICE = Concern(
    "partial_coverage", "The study is a single slice, so it covers only part of the brain."
)


def analyze_slice(
    model: Model, scan: Scan, concerns: Sequence[Concern] = (), named: tuple[str, ...] = ()
) -> Analysis:
    """Analyse an upright (row, column) picture. `named` are the sequences that a header allows."""
    if reason := picture_refusal(scan):
        return answer(model, scan, Evidence.refusal(reason))
    spec = model.spec
    reading = read_slice(model, scan.pixels, scan.spacing or (1, 1))
    outputs = reading.outputs
    gate = None if outputs.gate is None else float(outputs.gate)
    if reason := slice_refusal(reading, spec):
        return answer(model, scan, Evidence.refusal(reason), gate=gate)
    guess = guess_sequence(spec, [reading], named)
    result = answer(
        model,
        scan,
        Evidence(tuple(outputs.logits.tolist()), guess.relied_on, (*concerns, *scan.concerns)),
        gate=gate,
        sequence=guess.sequence,
        sequence_probabilities=guess.probabilities,
    )
    names = guess.shown if outputs.regions is not None and guess.shown else (guess.region,)
    maps = SliceMaps(scan.pixels, reading, spec, result.label if result.found else None, names)
    segmentation = Segmentation(scan, maps, guess.region, spec.regions) if model.outlines else None
    return replace(result, segmentation=segmentation, grad_cam=maps.heatmap)


def analyze_lone_slice(
    model: Model, scan: Scan, concerns: Sequence[Concern] = (), named: tuple[str, ...] = ()
) -> Analysis:
    """Analyse and measure a slice that has an affine, a pixel spacing or a DICOM source."""
    head = find_head(scan)
    axis = head.upright.order.index(0)
    picture = Scan(head.cut(axis, 0), colour=scan.colour, spacing=head.upright.pixel_spacing(axis))
    concerns = (*concerns, *scan.concerns, *([_ONE_SLICE] if scan.dicom else []))
    result = replace(analyze_slice(model, picture, concerns, named), scan=scan)
    if result.grad_cam:
        result = replace(result, grad_cam=partial(_stored_heatmap, head, result.grad_cam))
    if result.segmentation is None:
        return result
    masks = {name: _stored(head, mask) for name, mask in result.segmentation.masks.items()}
    segmentation = replace(result.segmentation, scan=scan, masks=masks)
    if not result.found:
        return replace(result, segmentation=segmentation)
    from tumorsense.measure.lesions import find_lesions  # SciPy is slow to import.

    return replace(result, segmentation=segmentation, lesions=find_lesions(segmentation, head))


def _stored_heatmap(head: Head, draw: Callable[[str], Values], label: str) -> Values:
    return _stored(head, draw(label))


def _stored(head: Head, values: NDArray[Any]) -> NDArray[Any]:
    """Turn an upright map back to the way that the file stores the slice."""
    stored, upright = head.blank(values.dtype.type)
    upright[:] = values.reshape(upright.shape)
    return stored
