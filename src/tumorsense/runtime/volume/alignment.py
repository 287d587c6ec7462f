"""Bringing a study's series to the grid of one of them, the reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.exam import Series
from tumorsense.measure.resample import resample
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.explain import Mask, Values
from tumorsense.runtime.volume.fusion import FLOOR
from tumorsense.runtime.volume.series import Findings


@dataclass(frozen=True, eq=False)
class Transfer:
    """The way from one head's grid to another's.

    Attributes:
        matrix: From the target's LPS millimetres to the source's.
    """

    source: Head
    target: Head
    matrix: NDArray[np.float64]

    def __call__(self, values: Values, fill: float) -> Values:
        """Carry a map over. `fill` is for what the source does not cover."""
        if self.source is self.target:
            return values
        return resample(values, self.source.cells, self.target.cells, self.matrix, fill)

    def back(self, values: Values, fill: float) -> Values:
        """Carry a map the other way."""
        return Transfer(self.target, self.source, np.linalg.inv(self.matrix))(values, fill)

    def mask(self, mask: Mask) -> Mask:
        """Carry a mask over, from the one file's own voxels to the other's."""
        if self.source is self.target:
            return mask
        return resample(mask, self.source.scan, self.target.scan, self.matrix)


@dataclass(frozen=True, eq=False)
class Aligned:
    """A series whose findings can be carried to the reference's grid."""

    series: Series
    findings: Findings
    carry: Transfer

    @cached_property
    def outline(self) -> Values:
        """Of its findings, on the reference's grid."""
        return self.carry(self.findings.outline, FLOOR)


def align(
    reference: Series, kept: Mapping[Series, Findings]
) -> tuple[list[Aligned], dict[Series, str]]:
    """Register each series to the reference.

    Returns:
        The reference and then those that registered, and why each other did not.
    """
    target = kept[reference].head
    aligned = [Aligned(reference, kept[reference], Transfer(target, target, np.eye(4)))]
    failures = {}
    for series, findings in kept.items():
        if series is reference:
            continue
        # SimpleITK is slow to import, and a single series never needs it.
        from tumorsense.measure.registration import RegistrationError, register

        try:
            matrix = register(target.scan, findings.head.scan).matrix
        except RegistrationError as error:
            failures[series] = f"It was left out of the outlines. {error}"
        else:
            aligned.append(Aligned(series, findings, Transfer(findings.head, target, matrix)))
    return aligned, failures
