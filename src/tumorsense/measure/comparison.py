"""Change in one patient's tumour between dates. It gives measurements, and no response category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.labels import SEQUENCE_NAMES, mask_region
from tumorsense.core.segmentation import MOST_TARGETS, TOTAL, UNNAMED, Lesion, sum_of_products
from tumorsense.measure.lesions import ENHANCING, find_lesions
from tumorsense.measure.matching import Match, lesion_points, match
from tumorsense.measure.measurement import Measurement
from tumorsense.measure.registration import RegistrationError, register
from tumorsense.measure.resample import in_view, moved

type Change = Literal["new", "gone", "grown", "shrunk", "unchanged", "not_covered"]

_SPECK_VOXELS = 10  # So few can come or go when a mask's grid moves.


class Tolerance(NamedTuple):
    """A change is within measurement error if it is under either of these."""

    percent: float
    ml: float


# Repeatability coefficients from scripts/repeatability.py, rounded up.
MODEL_TOLERANCE = Tolerance(12.0, 1.5)
MASK_TOLERANCE = Tolerance(2.0, 0.0)


@dataclass(frozen=True, eq=False)
class Timepoint:
    """One date of a comparison. A change from nothing has no percentage.

    Attributes:
        measurement: With only the regions that every date shows.
        matrix: From the last date's LPS millimetres to this one's. None if it did not register.
        volume_ml: Of that region.
        baseline_change_percent: Against the first date.
        nadir_change_percent: Against the smallest volume before this date.
    """

    measurement: Measurement = field(repr=False)
    matrix: NDArray[np.float64] | None = field(repr=False)
    volume_ml: float
    baseline_change_percent: float | None
    nadir_change_percent: float | None


@dataclass(frozen=True)
class LesionChange:
    """One lesion on the first and last dates, or several that merged or split.

    Attributes:
        change: `not_covered` if it lies outside the scan of the other date.
        before: The places, from 0, in the first date's list of lesions.
        after: The same in the last date's.
        centre_mm: A point in it, in the last date's patient space.
    """

    change: Change
    before: tuple[int, ...]
    after: tuple[int, ...]
    side: str | None
    before_ml: float
    after_ml: float
    volume_change_percent: float | None
    within_measurement_error: bool
    centre_mm: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The change from the first date to the last. Percentages are signed.

    Attributes:
        region: What was compared, such as `core`. None for masks that do not say.
        volume_change_percent: None if there was nothing on the first date.
        within_measurement_error: Whether it is under `measurement_error_percent` or
            `measurement_error_ml`.
        region_changes_percent: For each volume that is known on both dates.
        sum_of_products_before_mm2: Of up to three lesions that are measurable on either date.
        lesions: Largest change first. None if the two scans did not register.
        timepoints: Every date, the earliest first.
        warnings: Sentences on what limits the comparison.
    """

    region: str | None
    before_ml: float
    after_ml: float
    volume_change_percent: float | None
    within_measurement_error: bool
    measurement_error_percent: float
    measurement_error_ml: float
    region_changes_percent: dict[str, float | None]
    sum_of_products_before_mm2: float
    sum_of_products_after_mm2: float
    sum_of_products_change_percent: float | None
    lesions: tuple[LesionChange, ...] | None
    timepoints: tuple[Timepoint, ...] = field(repr=False)
    warnings: tuple[str, ...]


def compare_measurements(given: Sequence[Measurement]) -> Comparison:
    """Compare two or more dates: by date if all have one, and otherwise in the order given.

    Raises:
        TumorSenseError: If one has no volumes, or they outline unlike things.
    """
    if len(given) < 2:
        raise TumorSenseError("A comparison needs two scans or more.")
    for each in given:
        if each.segmentation.voxel_ml is None:
            raise TumorSenseError(
                f"{each.exam.name} is a single slice or has no geometry, so it has no volume "
                "to compare."
            )
    dated = all(each.exam.study_date for each in given)
    dates = _alike(sorted(given, key=lambda m: m.exam.study_date or "") if dated else given)
    warnings = list(_warnings(given, dated))
    volumes = [_mask_volume(each) for each in dates]
    timepoints = []
    for at, each in enumerate(dates):
        try:
            matrix = np.eye(4) if each is dates[-1] else register(dates[-1].scan, each.scan).matrix
        except RegistrationError as failure:
            matrix = None
            warnings.append(
                f"{each.exam.name} could not be aligned with {dates[-1].exam.name}, so they may be "
                f"of different patients, and their lesions are not matched. {failure}"
            )
        baseline, nadir = (volumes[0], min(volumes[:at])) if at else (0.0, 0.0)
        changes = (_percent(start, volumes[at]) for start in (baseline, nadir))
        timepoints.append(Timepoint(each, matrix, volumes[at], *changes))

    first, last = dates[0], dates[-1]
    error = MASK_TOLERANCE if first.mask_path and last.mask_path else MODEL_TOLERANCE
    matrix = timepoints[0].matrix
    lesions = None if matrix is None else _lesion_changes(first, last, matrix, error)
    if any(each.change == "not_covered" for each in lesions or ()):
        warnings.append("A lesion lies outside the other date's scan, and counts in the change.")
    old, new = (each.volumes_ml.get(ENHANCING) or 0.0 for each in (first, last))
    opposed = (new - old) * (volumes[-1] - volumes[0]) < 0
    if opposed and not _is_within(old, new, error._replace(ml=0), dates):
        warnings.append(
            f"The enhancing part changed the other way, from {old:.2f} to {new:.2f} mL. "
            "After treatment, the rest of an outline can be a cavity or necrosis."
        )
    products = _sums_of_products(first, last, lesions)
    return Comparison(
        region=last.mask_region,
        before_ml=volumes[0],
        after_ml=volumes[-1],
        volume_change_percent=_percent(volumes[0], volumes[-1]),
        within_measurement_error=_is_within(volumes[0], volumes[-1], error, dates),
        measurement_error_percent=error.percent,
        measurement_error_ml=round(max(error.ml, _speck_ml(dates)), 3),
        region_changes_percent=_region_changes(first, last),
        sum_of_products_before_mm2=products[0],
        sum_of_products_after_mm2=products[1],
        sum_of_products_change_percent=_percent(*products),
        lesions=lesions,
        timepoints=tuple(timepoints),
        warnings=tuple(warnings),
    )


def _alike(dates: Sequence[Measurement]) -> list[Measurement]:
    """Return the dates with only the regions that all of them show, or raise if there is none."""
    shown = [_regions_shown(each) for each in dates]
    known = [names for names in shown if names]
    shared = [name for names in known[:1] for name in names if all(name in k for k in known)]
    if known and not shared:
        meanings = {r.name: r.meaning for each in dates for r in each.segmentation.regions}
        marks = "; ".join(
            f"{each.exam.name} outlines the {meanings[names[0]]}"
            for each, names in zip(dates, shown, strict=True)
            if names
        )
        raise TumorSenseError(
            f"These cannot be compared: {marks}. Choose one sequence with --series, or say what "
            "given masks mark, as in --labels 1=core."
        )
    if any(each.mask_region is None for each in dates):
        shared = shared[:1]  # One outline has no parts to set beside the other's.
    return [_narrowed(each, shared) if shared else each for each in dates]


def _regions_shown(measurement: Measurement) -> list[str]:
    """A mask that does not say marks what its sequence shows. If that is unknown, anything."""
    segmentation = measurement.segmentation
    if segmentation.region != UNNAMED:
        return [segmentation.region, *segmentation.masks]
    implied = measurement.sequence and mask_region(measurement.sequence)
    return [implied] if implied else []


def _narrowed(measurement: Measurement, shared: Sequence[str]) -> Measurement:
    own = measurement.segmentation
    if own.region == UNNAMED or (own.region == shared[0] and own.masks.keys() == set(shared)):
        return measurement
    segmentation = replace(own, masks={name: own.masks[name] for name in shared}, region=shared[0])
    return replace(measurement, segmentation=segmentation, lesions=find_lesions(segmentation))


def _warnings(given: Sequence[Measurement], dated: bool) -> Iterator[str]:
    exams = [each.exam for each in given]
    # A DICOM study's code and a BIDS label can differ for one person.
    for kind in (True, False):
        if len({exam.subject for exam in exams if exam.subject and exam.is_dicom == kind}) > 1:
            yield "The patients differ: these scans have different patient IDs or subjects."
    days = [exam.study_date for exam in exams if exam.study_date]
    if days != sorted(days):
        order = "they are compared in date order" if dated else "not all are dated, so that stands"
        yield f"The dates are reversed in the order given; {order}."
    if len(sequences := {each.sequence for each in given if each.sequence}) > 1:
        names = " and ".join(sorted(SEQUENCE_NAMES.get(each, each) for each in sequences))
        yield f"The outlines lie on different sequences ({names}), which alone can change a volume."
    if len({each.model for each in given}) > 1:
        yield "The outlines come from different sources, which alone can change a volume."
    for each in given:
        yield from (f"{each.exam.name}: {warning}" for warning in each.warnings)


def _lesion_changes(
    first: Measurement, last: Measurement, matrix: NDArray[np.float64], error: Tolerance
) -> tuple[LesionChange, ...]:
    back = np.linalg.inv(matrix)
    before = [moved(each, back) for each in lesion_points(first.segmentation)]
    after = lesion_points(last.segmentation)
    affines = [each.scan.affine for each in (first, last) if each.scan.affine is not None]
    voxel_mm = float(np.linalg.norm(np.array(affines)[:, :3, :3], axis=1).max())

    def describe(pair: Match) -> LesionChange:
        earlier = [first.lesions[at] for at in pair.before]
        later = [last.lesions[at] for at in pair.after]
        old, new = _volume(earlier), _volume(later)
        points = after[pair.after[0]] if later else before[pair.before[0]]
        change: Change
        if earlier and later:
            change = "grown" if new > old else "shrunk" if new < old else "unchanged"
        elif later:
            seen = in_view(moved(points, matrix), first.scan) > 0.5
            change = "new" if seen else "not_covered"
        else:
            change = "gone" if in_view(points, last.scan) > 0.5 else "not_covered"
        within = _is_within(old, new, error, (first, last))
        middle = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
        side, centre = (later or earlier)[0].side, tuple(middle.tolist())
        return LesionChange(change, *pair, side, old, new, _percent(old, new), within, centre)

    changes = map(describe, match(before, after, voxel_mm))
    return tuple(sorted(changes, key=lambda c: (-abs(c.after_ml - c.before_ml), -c.after_ml)))


def _sums_of_products(
    first: Measurement, last: Measurement, changes: Sequence[LesionChange] | None
) -> tuple[float, float]:
    """Follow the same targets on both dates, also where one is too small to be measurable."""
    if changes is None:
        return sum_of_products(first.lesions), sum_of_products(last.lesions)
    targets = []
    for change in changes:
        dates = [first.lesions[n] for n in change.before], [last.lesions[n] for n in change.after]
        # Enhancement that has gone counts as nothing, and not as the core that remains.
        if any(each.rano_region == ENHANCING for date in dates for each in date):
            old, new = ([each for each in date if each.rano_region == ENHANCING] for date in dates)
            dates = old, new
        if any(each.measurable for date in dates for each in date):
            targets.append([sum_of_products(date) or _largest_product(date) for date in dates])
    followed = sorted(targets, key=max)[-MOST_TARGETS:]
    before, after = (round(float(sum(each[at] for each in followed)), 1) for at in (0, 1))
    return before, after


def _largest_product(lesions: Sequence[Lesion]) -> float:
    return max((each.rano_product_mm2 or 0.0 for each in lesions), default=0.0)


def _region_changes(first: Measurement, last: Measurement) -> dict[str, float | None]:
    pairs = {name: (old, last.volumes_ml.get(name)) for name, old in first.volumes_ml.items()}
    return {
        name: _percent(old, new)
        for name, (old, new) in pairs.items()
        if old is not None and new is not None
    }


def _mask_volume(measurement: Measurement) -> float:
    return measurement.volumes_ml[measurement.mask_region or TOTAL] or 0.0


def _volume(lesions: Sequence[Lesion]) -> float:
    return round(float(sum(each.volume_ml or 0 for each in lesions)), 3)


def _percent(old: float, new: float) -> float | None:
    return round(100 * (new - old) / old, 1) + 0.0 if old else None


def _is_within(old: float, new: float, error: Tolerance, dates: Sequence[Measurement]) -> bool:
    """A lesion that came or went is put down to error only if it is a speck."""
    allowed = max(old * error.percent / 100, error.ml) if old and new else 0.0
    return abs(new - old) < max(allowed, _speck_ml(dates))


def _speck_ml(dates: Sequence[Measurement]) -> float:
    return _SPECK_VOXELS * max(each.segmentation.voxel_ml or 0 for each in dates)
