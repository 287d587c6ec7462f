"""An analysis as a person has corrected it, with the model's own answer kept beside it."""

from dataclasses import replace

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.segmentation import Segmentation
from tumorsense.measure.lesions import find_lesions

_UNLABELLED = "A person outlined a lesion, and has not chosen its label."


def corrected(
    analysis: Analysis, label: str | None = None, segmentation: Segmentation | None = None
) -> Analysis:
    """Return the analysis with a person's label, outline or both. Every writer follows it.

    Args:
        analysis: The model's, or one that has been corrected before.
        label: The label that they accepted or chose. The negative one empties the outline.
        segmentation: What they drew, on the analysis's scan.
    """
    if label is None and segmentation is None:
        return analysis
    result = replace(analysis, unedited=analysis.unedited or analysis)
    outline = segmentation or analysis.segmentation
    if label is not None:
        if label not in analysis.labels.keys:
            raise ValueError(f"{label!r} is not one of {', '.join(analysis.labels.keys)}.")
        result = replace(result, status="ok", label=label, plausible=(label,), reason=None)
        if outline and not result.found:
            empty = np.zeros_like(outline.mask)
            outline = replace(outline, masks=dict.fromkeys(outline.masks, empty))
    elif outline and not result.found and outline.mask.any():
        result = replace(result, status="uncertain", label=None, plausible=(), reason=_UNLABELLED)
    if outline is None or outline is analysis.segmentation:
        return result
    listed = outline.mask.ndim == 3 or outline.scan.spacing or outline.scan.dicom
    lesions = find_lesions(outline) if listed else ()
    study = result.study
    if study and lesions:
        study = replace(study, key_voxel=lesions[0].voxel)
    return replace(result, segmentation=outline, lesions=lesions, study=study, outlines=True)
