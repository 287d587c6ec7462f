"""The result for one picture or one study."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tumorsense.core import wording
from tumorsense.core.evidence import Evidence
from tumorsense.core.exam import ExamInfo
from tumorsense.core.labels import TUMOR_LABELS, LabelSet
from tumorsense.core.scan import Scan, Skipped
from tumorsense.core.segmentation import UNNAMED, Lesion, Segmentation, Voxel
from tumorsense.core.study import SeriesRead, Study
from tumorsense.core.upright import PLANES
from tumorsense.core.view import View

Status = Literal["ok", "uncertain", "refused"]


@dataclass(frozen=True, eq=False)
class Analysis:
    """What the model found in a scan. It can be pickled.

    Attributes:
        scan: What the maps lie on: of a study, the contrast T1 where there is one. None if
            its headers refused it, so that nothing was decoded.
        model: The model's name and a digest of its weights and calibration.
        status: `uncertain` still has a label; `refused` has none.
        label: The most probable label, or None when refused.
        probabilities: Calibrated, by label. Empty when refused.
        plausible: The labels that cannot be ruled out, most probable first.
        reason: Why it is uncertain or refused. None when `ok`.
        exam: Its name, `study_id`, subject and date.
        labels: The model's classes.
        evidence: What `decide` made the status, label, probabilities and reason from.
        sequence: Which of SEQUENCES `scan` is. None if that is in doubt.
        sequence_probabilities: What its pixels say of that. Empty if the model cannot tell.
        gate: A slice's log-odds of being brain MRI, if the model gave them.
        outlines: Whether the model draws outlines. If not, `mask` is always empty.
        segmentation: The outlines, which are empty if nothing was found. None when refused, and
            if the model draws none.
        lesions: A volume's or a DICOM slice's, largest first. A plain picture lists none.
        grad_cam: Draws a type's heatmap. None when refused.
        study: What a volume adds. None for a single slice, and when refused.
        series: Each series of a study that the network read, that of `scan` first.
        unedited: The model's own answer, if a person has changed the label or the outlines.
        figure: Draws the result as a PNG file.
    """

    scan: Scan | None = field(repr=False)
    model: str = field(repr=False)
    status: Status
    label: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    plausible: tuple[str, ...] = field(default=(), repr=False)
    reason: str | None = None
    exam: ExamInfo = field(default=ExamInfo(name="", path="", study_id=""), repr=False)
    labels: LabelSet = field(default=TUMOR_LABELS, repr=False)
    evidence: Evidence = field(default=Evidence(), repr=False)
    sequence: str | None = field(default=None, repr=False)
    sequence_probabilities: dict[str, float] = field(default_factory=dict, repr=False)
    gate: float | None = field(default=None, repr=False)
    outlines: bool = field(default=True, repr=False)
    segmentation: Segmentation | None = field(default=None, repr=False)
    lesions: tuple[Lesion, ...] = field(default=(), repr=False)
    grad_cam: Callable[[str], NDArray[np.float32]] | None = field(default=None, repr=False)
    study: Study | None = field(default=None, repr=False)
    series: tuple[SeriesRead, ...] = field(default=(), repr=False)
    unedited: Analysis | None = field(default=None, repr=False)
    figure: Callable[[Analysis], bytes] | None = field(default=None, repr=False)

    @property
    def found(self) -> bool:
        """Whether the label is a finding, however sure."""
        return self.labels.is_finding(self.label)

    @property
    def cleared(self) -> bool:
        """Whether it is sure that there is nothing to find."""
        return self.status == "ok" and not self.found

    @property
    def logits(self) -> tuple[float, ...]:
        """One for each label, before calibration. Empty when refused."""
        return self.evidence.logits

    @cached_property
    def heatmap(self) -> NDArray[np.float32]:
        """The reported class's Grad-CAM, from 0 to 1, on the scan's own grid."""
        return self.heatmap_of(self.label) if self.label else np.zeros(self._shape, np.float32)

    def heatmap_of(self, label: str) -> NDArray[np.float32]:
        """Return any class's Grad-CAM, whatever the answer, with its own peak at 1.

        The negative label's is zero, since it stands for the lack of evidence.

        Raises:
            ValueError: If the model has no such label.
        """
        if (key := self.labels.find(label)) is None:
            raise ValueError(f"{label!r} is not one of the labels {', '.join(self.labels.keys)}.")
        if self.grad_cam is None or key == self.labels.negative:
            return np.zeros(self._shape, np.float32)
        return self.grad_cam(key)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """True inside the tumour, on the scan's own grid."""
        return self.segmentation.mask if self.segmentation else np.zeros(self._shape, bool)

    @property
    def mask_region(self) -> str | None:
        """The name of the region that `mask` marks, such as `core` or `whole`, if it is known."""
        region = self.segmentation.region if self.segmentation else None
        return None if region == UNNAMED else region

    @property
    def regions(self) -> NDArray[np.uint8] | None:
        """Each voxel's `Region.value`, or 0. None unless the study shows every region."""
        return self.segmentation.label_map if self.segmentation else None

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        """The files, slices and series that were left out, each with its reason."""
        return (self.scan or self.exam).skipped

    @property
    def headline(self) -> str:
        """The answer in plain words."""
        if self.unedited:
            return wording.edited_headline(self.label, self.labels)
        return wording.headline(self.status, self.label, self.plausible, self.labels)

    def view(
        self, axis: int | None = None, voxel: Voxel | None = None, label: str | None = None
    ) -> View:
        """Return a slice with its maps, upright and in true proportion. By default the key picture.

        Args:
            axis: 0, 1 or 2 for an axial, coronal or sagittal cut through a volume. Without
                geometry, the stored axis to cut across. The plane that was read first if None.
            voxel: Where the cut passes, in the file's voxel order. The key voxel if None.
            label: The class whose Grad-CAM to show. The reported one if None.
        """
        if self.scan is None:
            return View(np.zeros((1, 1)), np.zeros((1, 1), np.float32), np.zeros((1, 1), bool))
        if self.study:
            planes, voxel = self.study.planes, voxel or self.study.key_voxel
            axis = PLANES.index(planes[0]) if axis is None and planes else axis
        heat = self.heatmap_of(label) if label and label != self.label else self.heatmap
        return View.through(self.scan, heat, self.mask, axis, voxel)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.scan.pixels.shape if self.scan else (0, 0)

    def _repr_png_(self) -> bytes | None:
        """Show the result as a picture in Jupyter."""
        return self.figure(self) if self.figure else None
