"""Whether a volume covers the whole brain, judged from the head's shape at the volume's edges."""

from itertools import groupby

import numpy as np

from tumorsense.preprocess.volume import Head

_SMALLEST_MM = 95.0  # No whole brain past infancy is smaller in any direction.
_WIDEST_MM, _FULLEST = 180.0, 0.7  # No head is so wide and fills so much of its box.
_DEPTH = 0.9  # The cerebellum ends about this many head widths below the top.
_DOME_MM = 75.0  # The top of the head is about half an ellipsoid of this height.
_WIDEST_GAP_MM = 12.0
_MOST_LOST = 0.1  # Of the slices. More is the sign of an unfinished copy.
_SIDES = (("top", "bottom"), ("front", "back"), ("right side", "left side"))


def shortfall(head: Head, brain: range) -> str | None:
    """Return why the volume is not known to cover the whole brain, or None if it does.

    Args:
        head: The volume.
        brain: The cells of its main axis that the network took for brain.
    """
    if head.scan.affine is None:
        return "The volume has no geometry, so it may cover only part of the brain."
    if head.denoised:
        return "Noise fills the air around the head, and the brain's edge may have gone with it."
    if head.tissue.mean() > _FULLEST and min(head.ends(axis)[0] for axis in (1, 2)) > _WIDEST_MM:
        return "The air is not dark, so it cannot be seen whether the study covers the whole brain."
    for axis in head.axes[:1] + tuple({0, 1, 2} - {head.axes[0]}):
        length, first, _ = head.ends(axis)
        if length < _SMALLEST_MM:
            return f"The study covers only part of the brain: a slab of {length:.0f} mm."
        open_ends = list(head.open_ends(axis))
        if axis == 0:  # Any head goes on into a neck, so an open bottom only has to lie low enough.
            above = _DOME_MM * (1 - np.sqrt(1 - first))
            width = head.ends(1 if head.sideways else 2)[0]
            open_ends[1] &= bool(above + length < _DEPTH * width)
        if any(open_ends):
            side = _SIDES[axis][open_ends.index(True)]
            return f"The study covers only part of the brain: the {side} is cut off."
    if (gap := _widest_gap(head)) > _WIDEST_GAP_MM:
        return f"The study covers only part of the brain: {gap:.0f} mm has no slices."
    slices = head.scan.dicom
    if (lost := sum(source is None for source in slices)) > max(1, _MOST_LOST * len(slices)):
        return f"The study is incomplete: {lost} of its {len(slices)} slices are missing."
    if len(brain) * head.cell_mm[head.axes[0]] < _SMALLEST_MM:
        return "Only part of the study could be recognised as brain MRI."
    return None


def _widest_gap(head: Head) -> float:
    """Measure the longest run of slices that the series lacks, or that are blank mid-head."""
    slice_mm = head.spacing[head.upright.order.index(0)]
    runs = [(slice_mm, [source is None for source in head.scan.dicom])]
    runs += [(head.cell_mm[a], (np.trim_zeros(head.areas(a)) == 0).tolist()) for a in range(3)]
    gaps = [mm * len([*run]) for mm, flags in runs for lacking, run in groupby(flags) if lacking]
    return max([*gaps, head.spacing[head.axes[0]]])
