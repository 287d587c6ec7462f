"""A scan with an outline and its measurements, whoever drew it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import ReadError, TumorSenseError
from tumorsense.core.exam import ExamInfo
from tumorsense.core.labels import REGIONS, SEQUENCES
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import UNNAMED, Lesion, Segmentation
from tumorsense.measure.lesions import components, find_lesions
from tumorsense.measure.placement import by_geometry, place_mask
from tumorsense.measure.resample import share_inside
from tumorsense.readers.mask_labels import MaskLabels, Masks
from tumorsense.readers.masks import read_mask
from tumorsense.readers.read import Source, open_exam, read_main

type Labels = str | Mapping[int, str]

_ALL_INSIDE = 0.99
_MOST_LESIONS = 5000


@dataclass(frozen=True, eq=False)
class Measurement:
    """The sizes of what is outlined in one exam.

    Attributes:
        exam: Which study it is.
        segmentation: The masks, on the scan's grid.
        lesions: Largest first.
        sequence: The scan's, if it is known.
        mask_path: The file that the masks came from, if any.
        model: The model that drew them, if no person did.
        warnings: Sentences on what limits the numbers.
    """

    exam: ExamInfo = field(repr=False)
    segmentation: Segmentation = field(repr=False)
    lesions: tuple[Lesion, ...]
    sequence: str | None = None
    mask_path: str | None = None
    model: str | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, analysis: Analysis) -> Measurement:
        """Return an analysis's own outline, or raise TumorSenseError if it has none."""
        if analysis.segmentation is None:
            why = analysis.reason if analysis.label is None else "This model draws none."
            raise TumorSenseError(f"{analysis.exam.name} has no outline to measure. {why}")
        warnings = [analysis.reason] if analysis.reason else []
        if analysis.found and analysis.study and not analysis.study.whole_brain:
            warnings.append("It may not cover the whole brain, or the whole tumour.")
        model = None if analysis.unedited else analysis.model
        measured = analysis.exam, analysis.segmentation, analysis.lesions
        return cls(*measured, analysis.sequence, None, model, tuple(warnings))

    @property
    def scan(self) -> Scan:
        """What the masks lie on."""
        return self.segmentation.scan

    @property
    def mask(self) -> NDArray[np.bool_]:
        """True inside the lesions."""
        return self.segmentation.mask

    @property
    def regions(self) -> NDArray[np.uint8] | None:
        """As `Analysis.regions`."""
        return self.segmentation.label_map

    @property
    def volumes_ml(self) -> dict[str, float | None]:
        """`total`, and each region. None for one that the mask does not show."""
        return self.segmentation.volumes_ml

    @property
    def mask_region(self) -> str | None:
        """The region whose parts the lesions are, if the mask says."""
        return None if self.segmentation.region == UNNAMED else self.segmentation.region


def measure_mask(
    scan: Source,
    mask: str | os.PathLike[str],
    labels: Labels | None = None,
    series: str | int | None = None,
) -> Measurement:
    """Measure a mask of a scan, without a model.

    Args:
        scan: Anything that `analyze` takes.
        mask: A NIfTI, NRRD or MHA file, or a picture. On another grid it is resampled.
        labels: What its values mean: `brats`, `decathlon`, or a mapping such as
            `{1: "necrosis", 2: "oedema", 3: "enhancing"}`. A binary mask needs none.
        series: Which series of a study the mask belongs to. The best one if None.

    Raises:
        TumorSenseError: If a file cannot be read, the values are ambiguous, or the mask does
            not lie on the scan.
    """
    meanings, path = MaskLabels.parse(labels) if labels else None, Path(mask)
    exam = open_exam(scan, series)
    if exam.refusal:
        raise ReadError(f"{exam.name} cannot be measured. {exam.refusal}")
    chosen, image = read_main(exam)
    drawn = read_mask(path)
    masks = place_mask(drawn, image, meanings, UNNAMED)
    # Only the scan's grid is needed, so what would stop an analysis is just passed on.
    doubts = image.refusal, *(concern.text for concern in image.concerns)
    warnings = [
        *(f"About the scan: {each}" for each in doubts if each),
        *_placement_warnings(drawn, image),
    ]
    segmentation = Segmentation(image, masks, _lesion_region(masks))
    if (count := len(components(segmentation.mask))) > _MOST_LESIONS:
        raise ReadError(
            f"The mask {path} has {count:,} separate parts, and at most {_MOST_LESIONS:,} are "
            "measured. Remove its specks."
        )
    if segmentation.voxel_ml is None:
        lacking = "is a single slice" if image.spacing else "has no geometry"
        warnings.append(f"The scan {lacking}, so it gives no volumes.")
    sequence = chosen.sequence if chosen.sequence in SEQUENCES else None
    lesions = find_lesions(segmentation)
    return Measurement(exam.info, segmentation, lesions, sequence, str(path), None, tuple(warnings))


def _placement_warnings(drawn: Scan, scan: Scan) -> Iterator[str]:
    if by_geometry(drawn, scan):
        if (inside := share_inside(drawn.pixels > 0, drawn, scan)) < _ALL_INSIDE:
            yield f"{1 - inside:.0%} of the mask lies outside the scan, and is not measured."
    elif scan.affine is not None and scan.pixels.ndim == 3 and not _same_place(drawn, scan):
        yield "The mask has no position of its own, so it is taken to be on the scan's grid."


def _same_place(drawn: Scan, scan: Scan) -> bool:
    return drawn.affine is not None and np.allclose(drawn.affine, np.asarray(scan.affine), 0, 1e-3)


def _lesion_region(masks: Masks) -> str:
    """Lesions are the core's parts, as the model's are, unless the mask shows no core."""
    names = [name for name in ("core", *(each.name for each in REGIONS), UNNAMED) if name in masks]
    return next((name for name in names if masks[name].any()), names[0])
