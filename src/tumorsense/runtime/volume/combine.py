"""From the findings of a study's series to outlines and heatmaps on one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis
from tumorsense.core.evidence import Evidence
from tumorsense.core.labels import LabelSet, Region
from tumorsense.core.segmentation import Segmentation
from tumorsense.core.study import Study
from tumorsense.core.upright import PLANES
from tumorsense.measure.lesions import find_lesions
from tumorsense.measure.resample import resample
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.answer import answer
from tumorsense.runtime.explain import Mask, Values, nest, scaled
from tumorsense.runtime.volume.fusion import FLOOR, strongest
from tumorsense.runtime.volume.maps import (
    draw_heatmap,
    draw_mask,
    fused_grad_cam,
    region_odds,
    touching,
)
from tumorsense.runtime.volume.scores import slice_scores
from tumorsense.runtime.volume.series import Findings

_IN_VIEW = 0.95  # A series that sees less of the findings would give too small a region.


@dataclass(frozen=True, eq=False)
class Aligned:
    """A series' findings, with the way to the grid of the study's reference series.

    Attributes:
        matrix: From the reference's LPS millimetres to its own.
    """

    findings: Findings
    reference: Head
    matrix: NDArray[np.float64]

    def carry(self, values: Values, fill: float) -> Values:
        """Return a map of its own grid on the reference's."""
        head = self.findings.head
        if head is self.reference:
            return values
        return resample(values, head.cells, self.reference.cells, self.matrix, fill)


@dataclass(frozen=True, eq=False)
class _GradCam:
    """Draws the deciding series' heatmaps. `inside` is where the type `label` was found."""

    series: Aligned
    labels: LabelSet
    label: str | None
    inside: Mask

    def on_grid(self, label: str) -> Values:
        index = self.labels.types.index(label)
        heat = self.series.carry(fused_grad_cam(self.series.findings.sample, index), 0)
        if label != self.label:
            return scaled(heat)
        # Patches that touch no lesion are findings that the fusion dismissed.
        return scaled(heat * touching(heat > 0, self.inside), self.inside)

    def __call__(self, label: str) -> Values:
        return draw_heatmap(self.series.reference, self.on_grid(label))


def outliners(
    model: Model, series: Sequence[Aligned], deciding: Aligned
) -> dict[str, list[Aligned]]:
    """Return the series that outline each region that the study shows, outermost first."""
    if not model.outlines:
        return {}
    region = deciding.findings.guess.region
    if not (model.gives("regions") and deciding.findings.guess.shown):
        return {region: [deciding]}
    lesions = deciding.carry(deciding.findings.outline, FLOOR) > 0

    def sees_them(one: Aligned) -> bool:
        seen = one.carry(np.ones_like(one.findings.outline), 0)[lesions]
        return one is deciding or not deciding.findings.found or seen.mean() >= _IN_VIEW

    def best(region: Region) -> list[Aligned]:
        shown = [one for one in viewing if region.name in one.findings.guess.shown]
        sure = [one for one in shown if one is deciding or not one.findings.guess.insensitive]
        # Where tumours are often invisible, an empty outline would not mean that there is none.
        return sure or [one for one in shown if one.findings.found]

    viewing = [one for one in series if sees_them(one)]
    return {region.name: ones for region in model.spec.regions if (ones := best(region))}


def combine(
    model: Model,
    evidence: Evidence,
    reference: Findings,
    deciding: Aligned,
    outlining: dict[str, list[Aligned]],
) -> Analysis:
    """Answer for a study, with its maps on the reference series.

    Args:
        model: That which read it.
        evidence: The study's.
        reference: The series whose grid to use.
        deciding: The series that the evidence comes from.
        outlining: As `outliners` gives them.
    """
    head, spec, guess = reference.head, model.spec, reference.guess
    scan, located = head.scan, head.scan.affine is not None
    result = answer(
        model, scan, evidence, sequence=guess.sequence, sequence_probabilities=guess.probabilities
    )
    region = deciding.findings.guess.region
    found = deciding.carry(deciding.findings.outline, FLOOR)
    outlines = _outlines(model, outlining, found, region) if result.found else {}
    label = result.label if result.found else None
    grad_cam = _GradCam(deciding, spec.labels, label, outlines.get(region, found) > 0)
    if outlining:
        masks = {
            name: draw_mask(head, outlines[name]) if outlines else head.blank(bool)[0]
            for name in outlining
        }
        segmentation = Segmentation(scan, masks, region, spec.regions)
        if outlines:
            nest(masks, region)
            result = replace(result, lesions=find_lesions(segmentation, head))
        result = replace(result, segmentation=segmentation)

    support = deciding.carry(deciding.findings.support, 2 * FLOOR)
    if result.lesions:
        key_voxel = result.lesions[0].voxel
    elif label:
        key_voxel = head.voxel(strongest(grad_cam.on_grid(label)))
    elif result.plausible[1:] or any(c.kind == "unconfirmed_finding" for c in evidence.concerns):
        key_voxel = head.voxel(strongest(support))
    else:
        key_voxel = head.voxel([len(cells) // 2 for cells in head.grid])
    study = Study(
        key_voxel,
        slice_scores(head, support, spec.study_calibration),
        planes=tuple(
            PLANES[a] for a, read in reference.sample.readings.items() if located and read
        ),
        step_mm=round(reference.step_mm, 1) if located else None,
        whole_brain=reference.whole_brain,
        skull_stripped=head.stripped,
        sequence=guess.sequence,
    )
    return replace(result, grad_cam=grad_cam, study=study)


def _outlines(
    model: Model, outlining: dict[str, list[Aligned]], found: Values, region: str
) -> dict[str, Values]:
    """Give each region its extent wherever it meets a finding. That of `mask` is never empty."""
    outlines, seeds = {}, found > 0
    for index, name in enumerate(each.name for each in model.spec.regions):
        if name in outlining and model.gives("regions"):
            maps = [
                one.carry(region_odds(one.findings.sample, index), FLOOR) for one in outlining[name]
            ]
            odds = np.mean(maps, axis=0, dtype=np.float32)
            outlines[name] = np.where(touching(odds > 0, seeds), odds, -np.abs(odds))
    if region not in outlines or outlines[region].max() <= 0:
        outlines[region] = found
    return outlines
