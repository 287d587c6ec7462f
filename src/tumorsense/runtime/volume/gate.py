"""Whether a volume is brain MRI, and which stretch of it."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tumorsense.preprocess.volume import Head
from tumorsense.runtime.reading import Reading
from tumorsense.runtime.refusal import SMALLEST_SIDE, looks_like_brain
from tumorsense.runtime.volume.sampling import Sampler

NOT_BRAIN = (
    "This does not look like a brain MRI volume. CT, other organs and phantoms are not analysed."
)

_NEARLY_ALL = 0.8
_BRAIN_MM = 80.0  # Most slices over such a stretch must look like brain. The rest may be neck.


def volume_refusal(head: Head) -> str | None:
    """Return why a volume cannot be analysed, from its size and greys alone."""
    if min(head.cut(head.axes[0], 0).shape) < SMALLEST_SIDE:
        return f"The slices are under {SMALLEST_SIDE} pixels on a side, too small to read."
    if not head.tissue.any():
        return "The volume is blank."
    return None


def brain_cells(sampler: Sampler, swept: Mapping[int, Reading]) -> range | None:
    """Return the stretch of the main axis that shows brain, or None if this is not brain MRI."""
    cells = np.array(list(swept))
    head, spec = sampler.head, sampler.model.spec
    passed = np.array([looks_like_brain(reading, spec) for reading in swept.values()])
    stretch = int(((cells - cells[0]) * head.cell_mm[head.axes[0]] <= _BRAIN_MM).sum())
    if sliding_window_view(passed, stretch).mean(axis=1).max() <= 0.5:
        # A brain whose sides are cut off looks odd in some planes only.
        for axis in sampler.axes[1:]:
            if (
                np.mean([looks_like_brain(one, spec) for one in sampler.glance(axis)])
                >= _NEARLY_ALL
            ):
                return range(cells[0], cells[-1] + 1)
        return None
    # One rejected slice is kept at each end, and all between: a tumour may be why they look odd.
    first, last = np.flatnonzero(passed)[[0, -1]]
    return range(cells[max(first - 1, 0)], cells[min(last + 1, len(cells) - 1)] + 1)
