"""How reports, figures and DICOM text refer to a result. Only `identify` can name a patient."""

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.exam import ExamInfo
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import TOTAL, Segmentation
from tumorsense.readers.names import base_name

_LONGEST_NAME = 60


def study_title(exam: ExamInfo, identify: bool = False) -> str:
    """Return what to call an exam: "study" and a DICOM study's ID, or the name of its file."""
    if not exam.is_dicom:
        return base_name(exam.name.rstrip("/\\")) or "an unnamed scan"
    title = f"study {exam.study_id}"
    return f"{title}, patient {exam.identifiers.patient_id}, {exam.path}" if identify else title


def series_title(exam: ExamInfo, label: str, identify: bool = False) -> str:
    """Return a series' label, and with `identify` its own description too."""
    own = exam.identifiers.descriptions.get(label) if identify else None
    return f'{label} "{own}"' if own else label


def heatmap_title(analysis: Analysis, label: str | None = None) -> str:
    """Return a Grad-CAM's caption, which names its class. By default that is the reported one."""
    shown = label or analysis.label
    if shown is None or not analysis.labels.is_finding(shown):
        return "Grad-CAM"
    return f"Grad-CAM of {analysis.labels.name(shown)}"


def edit_note(analysis: Analysis) -> str | None:
    """Say that a person edited the result, and what the model's own answer was."""
    if (own := analysis.unedited) is None:
        return None
    total = own.segmentation.volumes_ml[TOTAL] if own.segmentation else None
    facts = [wording.STATUS_WORDS[own.status].lower(), *([f"{total:.1f} mL"] if total else [])]
    return f"Edited by a person. The model's own answer: {own.headline} ({', '.join(facts)})."


def volume_titles(segmentation: Segmentation) -> dict[str, str]:
    """Return what to call each key of `volumes_ml`."""
    regions = segmentation.regions
    parts = {each.part: each.part.replace("non_", "non-").replace("_", " ") for each in regions}
    return {TOTAL: "total", **parts, **{each.name: each.meaning for each in regions}}


def source_line(exam: ExamInfo, scan: Scan | None, identify: bool = False) -> str:
    """Return the line under a figure's headline: which study, when, and which series."""
    study = wording.capital(study_title(exam, identify)) if exam.is_dicom else exam.name
    if len(study) > _LONGEST_NAME and not exam.is_dicom:
        study = "…" + study[-_LONGEST_NAME:]
    series = series_title(exam, scan.series.description, identify) if scan and scan.series else None
    code = None if exam.name.isascii() else f"study {exam.study_id}"  # A font may lack the name.
    return "  ·  ".join(filter(None, (study, code, exam.study_date, series)))
