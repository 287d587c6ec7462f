"""The analysis of a volume."""

from dataclasses import replace
from functools import partial

import numpy as np

from tumorsense.core.analysis import Analysis, Maps
from tumorsense.core.labels import NO_TUMOR, SEQUENCES
from tumorsense.core.scan import Scan
from tumorsense.core.study import Study
from tumorsense.core.upright import PLANES
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import find_head
from tumorsense.runtime.status import decide
from tumorsense.runtime.volume import gate
from tumorsense.runtime.volume.coverage import shortfall
from tumorsense.runtime.volume.doubt import with_doubt
from tumorsense.runtime.volume.fusion import fuse, strongest
from tumorsense.runtime.volume.lesions import measure
from tumorsense.runtime.volume.maps import draw_heatmap, draw_mask, fused_grad_cam, outline
from tumorsense.runtime.volume.sampling import Survey
from tumorsense.runtime.volume.scores import slice_scores, study_logits

_SLICES_ONLY = "This model only classifies slices, which is not enough to clear a study."


def analyze_volume(model: Model, scan: Scan) -> Analysis:
    """Analyse a (slice, row, column) scan, with or without geometry."""
    result = partial(Analysis, scan, model.identity, outlines=model.outlines)
    head = find_head(scan)
    if reason := gate.volume_refusal(head):
        return result("refused", reason=reason)
    survey = Survey(model, head)
    swept = survey.sweep()
    brain = gate.brain_cells(survey, swept)
    if brain is None:
        return result("refused", reason=gate.NOT_BRAIN)
    survey.restrict(brain)
    fused = fuse(survey)
    inside, parts = outline(head, fused)
    logits = study_logits(survey, fused, inside)
    verdict = decide(logits, model.spec.study_calibration)

    located = scan.affine is not None
    lacking = shortfall(head, brain)
    sequences = gate.sequence_probabilities([swept[cell] for cell in swept if cell in brain])
    step_mm = np.diff([*swept]).max(initial=1) * head.cell_mm[survey.axes[0]]
    clear = verdict.status == "ok" and not fused.dispute
    study = Study(
        lesions=(),
        key_voxel=head.voxel([len(cells) // 2 for cells in head.grid] if clear else fused.peak),
        slice_scores=slice_scores(survey, fused),
        planes=tuple(PLANES[axis] for axis in survey.axes if located and survey.readings[axis]),
        step_mm=round(float(step_mm), 1) if located else None,
        whole_brain=lacking is None,
        skull_stripped=head.stripped,
        sequence=SEQUENCES[int(np.argmax(sequences))] if sequences else None,
    )
    analysis = result(**verdict._asdict(), logits=logits, study=study)
    if verdict.label == NO_TUMOR:
        unproven = None if model.outlines else _SLICES_ONLY
        return with_doubt(analysis, lacking or fused.dispute or unproven)

    heat = fused_grad_cam(survey, verdict.label, inside)
    parts = parts if model.outlines else []
    lesions = tuple(measure(head, [side.start for side in box], part) for box, part in parts)
    key_voxel = lesions[0].voxel if lesions else head.voxel(strongest(heat))
    maps = Maps(
        partial(draw_heatmap, head, heat), partial(draw_mask, head, parts), partial(tuple, lesions)
    )
    return replace(analysis, maps=maps, study=replace(study, lesions=lesions, key_voxel=key_voxel))
