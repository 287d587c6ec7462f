"""The overlay as a Secondary Capture series, for viewers that show no Segmentation."""

import highdicom as hd
import numpy as np
from pydicom import Dataset

from tumorsense.core.analysis import Analysis
from tumorsense.writers import captions
from tumorsense.writers.dicom.identity import sources_of
from tumorsense.writers.dicom.origin import Origin, plain
from tumorsense.writers.figure import draw_figure

MOST_IMAGES = 24
_STRONG_EVIDENCE = 0.5


def captures(analysis: Analysis, origin: Origin) -> list[Dataset]:
    """Return the figure of each slice that shows the finding, or else of the key slice."""
    images = []
    source = captions.source_line(analysis.exam, analysis.scan, origin.identify)
    for number, index in enumerate(_shown_slices(analysis), 1):
        caption = f"{source}  ·  slice {index + 1} of {len(sources_of(analysis))}"
        image = hd.sc.SCImage(
            draw_figure(analysis, caption, (index, 0, 0)),
            "RGB",
            bits_allocated=8,
            coordinate_system="PATIENT",
            study_instance_uid=origin.study,
            patient_orientation=("L", "P"),  # highdicom insists on one.
            **origin.arguments("overlay", number),
        )
        image.PatientOrientation = []  # Each panel has its own letters.
        image.ConversionType = "WSD"
        image.BodyPartExamined = "BRAIN"
        # The attribute is about text that names the patient.
        image.BurnedInAnnotation = "YES" if origin.identify else "NO"
        image.DerivationDescription = plain(analysis.headline)
        if index in origin.references:
            image.SourceImageSequence = [origin.references[index].item()]
        images.append(origin.adopt(image))
    return images


def _shown_slices(analysis: Analysis) -> list[int]:
    if analysis.study is None:
        return [0]
    keys = {analysis.study.key_slice, *(each.voxel[0] for each in analysis.lesions[:8])}
    if not analysis.found:
        return sorted(keys)
    found = analysis.mask.any(axis=(1, 2))
    if not found.any():
        found = analysis.heatmap.max(axis=(1, 2)) >= _STRONG_EVIDENCE
    others = [index for index in np.flatnonzero(found).tolist() if index not in keys]
    picks = np.linspace(0, len(others) - 1, min(len(others), MOST_IMAGES - len(keys))).round()
    return sorted(keys | {others[int(pick)] for pick in picks})
