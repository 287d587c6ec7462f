"""A volume's mask, regions and heatmap as NIfTI, on the input's grid."""

import gzip
import io
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.scan import Scan

if TYPE_CHECKING:
    from tumorsense.measure.measurement import Measurement

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


def mask_nifti(result: Analysis | Measurement) -> bytes:
    """Return a `.nii.gz` file that holds 1 inside the tumour and 0 elsewhere."""
    return volume_nifti(result.mask.view(np.uint8), result.scan, _title(result, "mask"))


def regions_nifti(result: Analysis | Measurement) -> bytes:
    """Return a `.nii.gz` file that holds `regions`, which must be known."""
    if result.regions is None:
        raise TumorSenseError(f"{result.exam.name} does not show every region.")
    return volume_nifti(result.regions, result.scan, _title(result, "regions"))


def heatmap_nifti(analysis: Analysis, label: str | None = None) -> bytes:
    """Return a `.nii.gz` file that holds a class's heatmap, by default the reported one's."""
    heatmap = analysis.heatmap_of(label) if label else analysis.heatmap
    return volume_nifti(heatmap, analysis.scan, "Grad-CAM")


def volume_nifti(values: NDArray[Any], scan: Scan | None, title: str = "") -> bytes:
    """Return any values on a scan's grid as a `.nii.gz` file, whose header names the series."""
    from nibabel.nifti1 import Nifti1Image  # Slow to import, and pictures never need it.

    if scan is None:
        raise TumorSenseError("The study was refused from its headers, so it has no maps.")
    # NIfTI counts (column, row, slice). Without an affine, the file claims no geometry either.
    image = Nifti1Image(values.reshape(-1, *values.shape[-2:]).T, None)
    if forms := scan.forms:  # With the source's own, every viewer places the map as the scan.
        image.header.set_qform(*forms.qform)
        image.header.set_sform(*forms.sform)
        image.header["pixdim"][1 : 1 + len(forms.voxel_size)] = forms.voxel_size
        image.header["xyzt_units"] = forms.units
    elif scan.affine is not None:
        ras = _LPS_TO_RAS @ scan.affine[:, [2, 1, 0, 3]]
        image.set_qform(ras, "scanner")
        image.set_sform(ras, "scanner")  # Only this form can hold a shear.
        image.header.set_xyzt_units("mm")
    elif scan.spacing:
        image.header["pixdim"][1:3] = scan.spacing[::-1]
    series = f", {scan.series.description}" if scan.series else ""
    image.header["descrip"] = f"TumorSense {title}{series}".encode("ascii", "replace")[:79]
    content = io.BytesIO()
    with gzip.GzipFile(fileobj=content, mode="wb", compresslevel=1, mtime=0) as stream:
        image.to_stream(stream)
    return content.getvalue()


def _title(result: Analysis | Measurement, what: str) -> str:
    edited = isinstance(result, Analysis) and result.unedited
    return f"{what} edited by a person" if edited else what
