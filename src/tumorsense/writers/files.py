"""Which files a result gives. Each name ends a longer one that `writers.folder` chooses."""

from typing import TYPE_CHECKING

from tumorsense.core.analysis import Analysis
from tumorsense.writers.figure import figure_png, mask_png, measurement_png
from tumorsense.writers.nifti import heatmap_nifti, mask_nifti, regions_nifti
from tumorsense.writers.records import measurement_record
from tumorsense.writers.tables import LESION_HEADER, lesion_lines

if TYPE_CHECKING:
    from tumorsense.measure.measurement import Measurement


def mask_file(result: Analysis | Measurement) -> tuple[str, bytes] | None:
    """Return the name and bytes of `mask.png`, or of a volume's `mask.nii.gz`.

    There is none where no outline was attempted, since an empty mask would say "no tumour".
    """
    if result.segmentation is None:
        return None
    if result.mask.ndim == 3:
        return "mask.nii.gz", mask_nifti(result)
    return "mask.png", mask_png(result)


def result_files(
    analysis: Analysis, report: bool = False, dicom: bool = False, identify: bool = False
) -> dict[str, bytes]:
    """Return the figure and the mask, and for a volume also its regions, heatmap and report.

    Args:
        analysis: The result.
        report: Whether a single slice gets a case report too.
        dicom: Whether DICOM input gets DICOM results. This needs the `pacs` extra.
        identify: Whether to add a DICOM study's patient ID, path and free text.
    """
    volume = analysis.scan is not None and analysis.scan.pixels.ndim == 3
    files = {"figure.png": figure_png(analysis, identify=identify), **_outlines(analysis)}
    if volume and analysis.label:
        files["heatmap.nii.gz"] = heatmap_nifti(analysis)
    if volume or report:
        from tumorsense.writers.report import case_report  # Jinja is slow to import.

        files["report.html"] = case_report(analysis, identify=identify).encode()
    if dicom:
        from tumorsense.writers.dicom.results import dicom_files

        objects = dicom_files(analysis, identify)
        files |= {f"dicom/{name}": content for name, content in objects.items()}
    return files


def measurement_files(measurement: Measurement, identify: bool = False) -> dict[str, bytes]:
    """Return the figure, the masks on the scan's grid, and the table of lesions."""
    lesions = LESION_HEADER + "".join(lesion_lines(measurement_record(measurement)))
    figure = measurement_png(measurement, identify)
    return {"figure.png": figure, **_outlines(measurement), "lesions.csv": lesions.encode()}


def _outlines(result: Analysis | Measurement) -> dict[str, bytes]:
    files = dict([mask] if (mask := mask_file(result)) else [])
    if result.regions is not None and result.regions.ndim == 3:
        files["regions.nii.gz"] = regions_nifti(result)
    return files
