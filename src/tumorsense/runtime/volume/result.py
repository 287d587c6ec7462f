"""What a study's Analysis holds besides its answer: outlines, heatmaps and where to look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.labels import LabelSet
from tumorsense.core.segmentation import Segmentation
from tumorsense.core.study import Study
from tumorsense.core.upright import PLANES
from tumorsense.measure.lesions import find_lesions
from tumorsense.models.predictor import Model
from tumorsense.runtime.explain import Mask, Values, scaled
from tumorsense.runtime.volume.alignment import Aligned, Transfer
from tumorsense.runtime.volume.fusion import FLOOR, strongest
from tumorsense.runtime.volume.maps import draw_heatmap, fused_grad_cam, touching
from tumorsense.runtime.volume.regions import draw_regions
from tumorsense.runtime.volume.sampling import Sample
from tumorsense.runtime.volume.scores import slice_scores
from tumorsense.runtime.volume.series import Findings


@dataclass(frozen=True, eq=False)
class _GradCam:
    """Draws one series' heatmaps on the reference. `inside` is where the type `label` was found."""

    sample: Sample
    carry: Transfer
    labels: LabelSet
    label: str | None
    inside: Mask

    def on_grid(self, label: str) -> Values:
        heat = self.carry(fused_grad_cam(self.sample, self.labels.types.index(label)), 0)
        if label != self.label:
            return scaled(heat)
        # Patches that touch no lesion are findings that the fusion dismissed.
        return scaled(heat * touching(heat > 0, self.inside), self.inside)

    def __call__(self, label: str) -> Values:
        return draw_heatmap(self.carry.target, self.on_grid(label))


def with_maps(
    model: Model,
    result: Analysis,
    reference: Findings,
    showing: Sequence[Aligned],
    outlining: Mapping[str, Aligned],
) -> Analysis:
    """Add the maps, on the reference's grid, to a study's answer.

    Args:
        model: That which read the study.
        result: The answer.
        reference: The series whose grid to use.
        showing: The series that show the finding, the deciding one first. If there is no finding,
            the reference.
        outlining: For each region that the study shows, the series that outlines it.
    """
    head, spec, first = reference.head, model.spec, showing[0]
    label = result.label if result.found else None
    inside = first.outline > 0
    if model.outlines:
        if label:
            masks = draw_regions(model, outlining, showing)
        else:
            masks = {name: head.blank(bool)[0] for name in outlining}
        region = first.findings.guess.region
        segmentation = Segmentation(result.scan or head.scan, masks, region, spec.regions)
        lesions = find_lesions(segmentation, head) if label else ()
        result = replace(result, segmentation=segmentation, lesions=lesions)
        if (cells := head.on_grid(head.upright.apply(segmentation.mask))).any():
            inside = cells.copy()
    grad_cam = _GradCam(first.findings.sample, first.carry, spec.labels, label, inside)

    support = np.max([one.carry(one.findings.support, 2 * FLOOR) for one in showing], axis=0)
    disputed = any(kind == "unconfirmed_finding" for kind, _ in first.findings.evidence.concerns)
    if result.lesions:
        key_voxel = result.lesions[0].voxel
    elif label:
        key_voxel = head.voxel(strongest(grad_cam.on_grid(label)))
    elif disputed or result.plausible[1:]:
        key_voxel = head.voxel(strongest(support))
    else:
        key_voxel = head.voxel([len(cells) // 2 for cells in head.grid])
    located = head.scan.affine is not None
    axes = [axis for axis, read in reference.sample.readings.items() if read and located]
    study = Study(
        key_voxel,
        slice_scores(head, support, spec.study_calibration),
        planes=tuple(PLANES[axis] for axis in axes),
        step_mm=round(reference.step_mm, 1) if located else None,
        whole_brain=reference.whole_brain,
        skull_stripped=head.stripped,
        sequence=reference.guess.sequence,
    )
    return replace(result, grad_cam=grad_cam, study=study)
