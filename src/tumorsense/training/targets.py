"""What each map must show, as far as a slice's masks tell.

A mask that means one region still bounds the others, since they nest. So each map gets an inner
bound, within which it must be on, and an outer bound, beyond which it must be off. Between the
two it is free.
"""

import numpy as np

from tumorsense.core import labels
from tumorsense.training.augment.planes import Masks, Plane, depth_in, grown

REGIONS = WHOLE, CORE, ENHANCING = tuple(region.name for region in labels.REGIONS)
"""The order of a network's `regions` output. Each lies within the one before."""

_OEDEMA_REACH = 0.14  # Of the picture's side: about 25 mm.


def map_bounds(masks: Masks, sequence: str, size: int) -> Plane:
    """Return the bounds of `outline` and then of REGIONS, in shape (2, 4, size, size)."""
    nothing = np.zeros((size, size), np.float32)
    if not masks:
        return np.stack([[nothing] * 4, [nothing + 1] * 4])
    whole, core = masks.get(WHOLE), masks.get(CORE)
    enhancing = masks.get(ENHANCING) if sequence == "t1c" else None
    least_core = masks.get(CORE, masks.get(ENHANCING, nothing))
    most_whole = grown(least_core, _OEDEMA_REACH) if whole is None else whole
    most_core = most_whole if core is None else core
    regions = [
        (least_core if whole is None else whole, most_whole),
        (least_core, most_core),
        (nothing, most_core) if enhancing is None else (enhancing, enhancing),
    ]
    if labels.mask_region(sequence) == WHOLE:
        outline = regions[0]
    elif core is None:  # The middle of an abnormality is tumour, though its edge may be oedema.
        depth = depth_in(most_whole > 0.5)
        outline = (depth > 0.4 * depth.max()).astype(np.float32), most_whole
    elif sequence == "t1" or not core.any():  # Here oedema may be all that gives a tumour away.
        outline = core, core if whole is None else whole
    else:
        outline = core, core
    return np.stack([outline, *regions], axis=1)
