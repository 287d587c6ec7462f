"""Two rows of a work list as two dates of one patient."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.app.present import Json, millilitres
from tumorsense.app.voxels import Grid
from tumorsense.app.worklist import Case, GoneError
from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import Scan
from tumorsense.measure.comparison import LesionChange, compare_measurements
from tumorsense.measure.measurement import Measurement
from tumorsense.writers.comparison import lesion_change, product_change, signed, volume_change


class Dated(NamedTuple):
    """A row, its reviewed analysis, and its place in the list, which orders undated scans."""

    case: Case
    analysis: Analysis
    place: int


def change(own: Dated, other: Dated) -> Json:
    """Compare the open scan with another, and note on its row where the other lies."""
    is_dated = own.analysis.exam.study_date and other.analysis.exam.study_date
    first, last = sorted(
        (own, other),
        key=lambda each: (each.analysis.exam.study_date if is_dated else "", each.place),
    )
    comparison = compare_measurements([Measurement.of(each.analysis) for each in (first, last)])
    earlier, later = comparison.timepoints
    matrix = earlier.matrix
    if matrix is None:  # A warning says so. They are then only centred on each other.
        matrix = np.eye(4)
        matrix[:3, 3] = _middle(earlier.measurement.scan) - _middle(later.measurement.scan)
    own.case.beside = other.case.id, matrix if own is last else np.linalg.inv(matrix)
    order = (
        [] if is_dated else ["They are not both dated, so the one added first counts as before."]
    )
    return {
        "captions": [
            f"{word}: {each.analysis.exam.study_date or each.case.name}"
            for word, each in (("Before", first), ("After", last))
        ],
        "isLater": own is last,
        "warnings": [*order, *comparison.warnings],
        "totals": [volume_change(comparison), product_change(comparison)],
        "changes": [_lesion(each) for each in comparison.lesions or ()],
    }


def grid_beside(own: Dated, other: Dated) -> Grid:
    """Return the other date's grid in the open scan's space, as `change` found it."""
    if not (own.case.beside and own.case.beside[0] == other.case.id and other.analysis.scan):
        raise GoneError("These scans have not been compared.")
    return Grid(other.analysis.scan, own.case.beside[1])


def _lesion(lesion: LesionChange) -> tuple[str, str]:
    sizes = f"{millilitres(lesion.before_ml)} to {millilitres(lesion.after_ml)}"
    percent = lesion.volume_change_percent
    title = ", ".join(filter(None, (lesion_change(lesion), lesion.side)))
    return title, sizes if percent is None else f"{sizes} ({signed(percent)})"


def _middle(scan: Scan) -> NDArray[Any]:
    assert scan.affine is not None
    return np.asarray(scan.affine @ [*(np.array(scan.pixels.shape) - 1) / 2, 1])[:3]
