"""Analyses of DICOM scans with a known answer and outline, made without a model."""

from functools import partial

import numpy as np

from tests.builders.volumes import phantom
from tumorsense.core.analysis import Analysis
from tumorsense.core.exam import ExamInfo
from tumorsense.core.scan import DicomSlice, Scan
from tumorsense.core.segmentation import Lesion, Segmentation
from tumorsense.core.study import Study

STUDY_ID = "5eed0c0ffee1"
PIXELS = phantom((6, 21, 19))  # No frame is a whole number of bytes at one bit a pixel.
MASK = np.zeros(PIXELS.shape, bool)
MASK[1:4, 4:9, 3:7] = MASK[2, 9, 3] = MASK[5, 15:17, 12:14] = True
LESIONS = (
    Lesion((2, 6, 4), 0.976, 12.8, 8.0, "right"),
    Lesion((5, 15, 12), 0.064, 4, 4, "midline"),
)
PROBABILITIES = {"glioma": 0.94, "meningioma": 0.03, "pituitary": 0.02, "no_tumor": 0.01}
CLEAR = {
    "label": "no_tumor",
    "probabilities": {"glioma": 0.01, "meningioma": 0.0, "pituitary": 0.0, "no_tumor": 0.99},
    "plausible": ("no_tumor",),
}


def make_analysis(sources, affine, whole_brain=True, **fields):
    """Return a glioma in PIXELS. A source is a dataset, a (dataset, frame) pair, or None.

    One source stands for slice 2 alone. Keyword arguments replace fields of the Analysis.
    """
    dicom = tuple(s and DicomSlice(*(s if isinstance(s, tuple) else (s, None))) for s in sources)
    lone, found = len(sources) == 1, fields.get("label", "glioma") not in ("no_tumor", None)
    pixels, mask = (PIXELS[2], MASK[2] & found) if lone else (PIXELS, MASK & found)
    lesions = (Lesion((0, 6, 4), None, 12.8, 8.0),) if lone else LESIONS
    scan = fields.get("scan", Scan(pixels, STUDY_ID, affine, dicom=dicom))
    study = Study((2, 6, 4), (0.5,) * 6, ("axial",), 4.0, whole_brain, False, "t1c")
    source = next(filter(None, dicom), None)
    exam = ExamInfo(
        name=STUDY_ID, path="Quillfeather/scan", study_id=STUDY_ID, is_dicom=True, source=source
    )
    defaults = {
        "scan": scan,
        "model": "test@0123456789ab",
        "exam": exam,
        "status": "ok",
        "label": "glioma",
        "probabilities": PROBABILITIES,
        "plausible": ("glioma",),
        "sequence": "t1c",
        "study": None if lone else study,
    }
    if fields.get("status") != "refused":
        defaults["grad_cam"] = partial(_heatmap, mask)
        if fields.get("outlines", True):
            defaults["segmentation"] = Segmentation(scan, {"core": mask}, "core")
            defaults["lesions"] = lesions if found else ()
    return Analysis(**defaults | fields)


def _heatmap(mask, label):
    return mask.astype(np.float32)
