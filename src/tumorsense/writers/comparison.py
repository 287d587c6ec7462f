"""A comparison in words, and as a page that shows the same place on each date."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Segmentation
from tumorsense.core.upright import Upright
from tumorsense.measure.comparison import Comparison, LesionChange, Timepoint
from tumorsense.measure.resample import moved, resample
from tumorsense.writers import captions
from tumorsense.writers.html import render
from tumorsense.writers.report import Tile
from tumorsense.writers.sections import draw_section, outline_colours

CHANGE_WORDS = {
    "new": "New",
    "gone": "Gone",
    "grown": "Grown",
    "shrunk": "Shrunk",
    "unchanged": "Unchanged",
    "not_covered": "Outside the other scan",
}
WITHIN_ERROR = "within measurement error"

_SIDE = 420
_MOST_PLACES = 3
_THIN_MM = 3.1  # Across thicker slices, an axial cut is too blurred to show.


class _Point(NamedTuple):
    """A date in the plot, in percentages of its width and height."""

    x: float
    y: float
    label: str
    volume_ml: float


def signed(percent: float | None) -> str:
    """Return a change as, for example, "+12.0%". One from nothing is a dash."""
    return "–" if percent is None else f"{percent:+.1f}%"


def volume_change(comparison: Comparison) -> str:
    """Return the main result as a sentence."""
    what = comparison.timepoints[-1].measurement.segmentation.meaning
    percent = comparison.volume_change_percent
    remarks = [] if percent is None else [signed(percent)]
    remarks += [WITHIN_ERROR] if comparison.within_measurement_error and remarks else []
    sizes = f"{comparison.before_ml:.1f} mL to {comparison.after_ml:.1f} mL"
    return f"Volume of the {what}: {sizes}" + (f" ({', '.join(remarks)})" if remarks else "")


def product_change(comparison: Comparison) -> str:
    """Return the change in RANO's sum of products as a sentence."""
    old, new = comparison.sum_of_products_before_mm2, comparison.sum_of_products_after_mm2
    if not (old or new):
        return "No lesion is large enough for a sum of products of diameters"
    percent = comparison.sum_of_products_change_percent
    change = "" if percent is None else f" ({signed(percent)})"
    return f"Sum of products of diameters: {old:,.0f} mm² to {new:,.0f} mm²{change}"


def lesion_change(lesion: LesionChange) -> str:
    """Return what became of a lesion, in a few words."""
    words = [CHANGE_WORDS[lesion.change]]
    if len(lesion.before) > 1 or len(lesion.after) > 1:
        words.append(f"{len(lesion.before)} became {len(lesion.after)}")
    return ", ".join([*words, WITHIN_ERROR] if lesion.within_measurement_error else words)


def date_title(timepoint: Timepoint, number: int) -> str:
    """Return a short name for one date: the day, the BIDS session, or its number from 1."""
    exam = timepoint.measurement.exam
    return exam.study_date or (f"ses-{exam.session}" if exam.session else f"Scan {number}")


def comparison_report(comparison: Comparison, identify: bool = False) -> str:
    """Return a self-contained HTML page. Without `identify`, it names no DICOM patient."""
    timepoints = comparison.timepoints
    return render(
        "comparison.html",
        comparison=comparison,
        identify=identify,
        captions=captions,
        headline=volume_change(comparison),
        products=product_change(comparison),
        signed=signed,
        lesion_change=lesion_change,
        titles=[date_title(each, number) for number, each in enumerate(timepoints, 1)],
        places=list(_places(comparison)),
        colours=outline_colours(timepoints[-1].measurement.segmentation),
        course=_course(comparison) if len(timepoints) > 2 else [],
    )


def _places(comparison: Comparison) -> Iterator[tuple[str, list[Tile]]]:
    """Yield a row of pictures for each of the largest changes that lie in different slices."""
    last = comparison.timepoints[-1].measurement.scan
    assert last.affine is not None
    upright = Upright.of(last.affine)
    axis = 0 if max(upright.spacing) <= _THIN_MM else int(np.argmax(upright.spacing))
    stored, to_voxels = upright.order[axis], np.linalg.inv(last.affine)
    rows: dict[int, str] = {}
    for number, lesion in enumerate((comparison.lesions or ())[:_MOST_PLACES], 1):
        index = round(moved(np.array(lesion.centre_mm), to_voxels)[stored])
        rows.setdefault(index, f"Lesion {number}: {lesion_change(lesion).lower()}")
    if not rows:
        lesions = comparison.timepoints[-1].measurement.lesions
        index = lesions[0].voxel[stored] if lesions else last.pixels.shape[stored] // 2
        rows[index] = "The largest lesion" if lesions else "The middle of the scan"
    for index, title in rows.items():
        # One slice of the last scan's grid, which may lie beyond that scan itself.
        affine = last.affine.copy()
        affine[:3, 3] += index * affine[:3, stored]
        grid = Scan(last.pixels.take([0], stored), affine=affine)
        dates = enumerate(comparison.timepoints, 1)
        yield title, [_tile(each, date_title(each, number), grid, axis) for number, each in dates]


def _tile(timepoint: Timepoint, title: str, grid: Scan, axis: int) -> Tile:
    measurement, matrix = timepoint.measurement, timepoint.matrix
    scan, outline = measurement.scan, measurement.segmentation
    if matrix is None:
        voxel = measurement.lesions[0].voxel if measurement.lesions else None
        view, panels = draw_section(scan, outline, None, voxel, _SIDE)
        return Tile(panels.outline, f"{title}, not aligned", view.edges)
    pixels = scan.pixels.astype(np.float32, copy=False)
    cut = Scan(resample(pixels, scan, grid, matrix, float(pixels.min())), affine=grid.affine)
    masks = {name: resample(mask, scan, grid, matrix) for name, mask in outline.masks.items()}
    carried = Segmentation(cut, masks, outline.region, outline.regions)
    view, panels = draw_section(cut, carried, axis, None, _SIDE)
    return Tile(panels.outline, title, view.edges)


def _course(comparison: Comparison) -> list[_Point]:
    timepoints = comparison.timepoints
    days = [each.measurement.exam.study_date for each in timepoints]
    times = [date.fromisoformat(day).toordinal() for day in days if day]
    if len(set(times)) < len(days):  # Undated scans are evenly spaced.
        times = list(range(len(days)))
    top = 1.2 * max(each.volume_ml for each in timepoints) or 1
    return [
        _Point(
            round(9 + 82 * (time - times[0]) / (times[-1] - times[0]), 2),
            round(88 * (1 - each.volume_ml / top), 2),
            date_title(each, number),
            each.volume_ml,
        )
        for number, (time, each) in enumerate(zip(times, timepoints, strict=True), 1)
    ]
