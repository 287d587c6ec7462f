"""What one volume shows, before it is weighed with the study's other series."""

from dataclasses import dataclass, replace

import numpy as np

from tumorsense.core.evidence import Concern, Evidence
from tumorsense.core.labels import mask_region
from tumorsense.preprocess.volume import Head
from tumorsense.runtime.explain import Values
from tumorsense.runtime.sequences import SequenceGuess, guess_sequence
from tumorsense.runtime.status import decide
from tumorsense.runtime.volume import gate
from tumorsense.runtime.volume.coverage import shortfall
from tumorsense.runtime.volume.fusion import fuse
from tumorsense.runtime.volume.maps import outline_findings, region_odds
from tumorsense.runtime.volume.sampling import Sample, Sampler
from tumorsense.runtime.volume.scores import study_logits

_WIDE = 0.7  # Of the largest cross-section. Smaller slices show too little to name a sequence.
_STRONG = 0.95
_SLICES_ONLY = "This model only classifies slices, which is not enough to clear a study."
_SIDEWAYS = "The head seems to lie on its side, so left and right are not known."
_UNCONFIRMED = "A finding in one slice was not confirmed by the slices around it."


@dataclass(frozen=True, eq=False)
class Summary:
    """What a volume shows, without its pixels.

    Attributes:
        guess: Its sequence.
        evidence: For an answer from this volume alone.
        found: Whether that answer is a finding.
        probability: Of any finding.
        log_odds: The same, before calibration.
    """

    guess: SequenceGuess
    evidence: Evidence
    found: bool
    probability: float
    log_odds: float

    @property
    def strong(self) -> bool:
        """Whether it has a finding that needs no support from another series."""
        return self.found and self.probability >= _STRONG

    @property
    def whole_brain(self) -> bool:
        """Whether it is known to cover the whole brain."""
        return all(kind != "partial_coverage" for kind, _ in self.evidence.concerns)


@dataclass(frozen=True, eq=False)
class Findings(Summary):
    """The same with its maps, which are on the head's grid.

    Attributes:
        sample: The slices that were read.
        support: The fused log-odds of tumour.
        outline: Of the findings, or of the most doubtful place if there is none.
        step_mm: The widest gap in the sweep.
    """

    sample: Sample
    support: Values
    outline: Values
    step_mm: float

    @property
    def head(self) -> Head:
        """The volume."""
        return self.sample.head

    def summary(self) -> Summary:
        """Return all but the pixels and maps."""
        return Summary(self.guess, self.evidence, self.found, self.probability, self.log_odds)


def read_volume(sampler: Sampler, named: tuple[str, ...]) -> Findings | None:
    """Read a volume and fuse its slices. None if it is not brain MRI.

    Args:
        sampler: Of the volume.
        named: The sequences that its header or name allows.
    """
    model, head, sample = sampler.model, sampler.head, sampler.sample
    spec = model.spec
    swept = sampler.sweep()
    if (brain := gate.brain_cells(sampler, swept)) is None:
        return None
    sampler.restrict(brain)
    areas = head.areas(head.axes[0])
    seen = {cell: areas[cell] for cell in swept if cell in brain}
    wide = (swept[cell] for cell, area in seen.items() if area >= _WIDE * max(seen.values()))
    guess = guess_sequence(spec, wide, named)
    fused = fuse(sampler)
    outline = outline_findings(fused)
    mass = outline > 0
    if model.gives("regions") and (core := mask_region(None, spec.regions)):
        # Slices that cut only oedema say little of the type.
        inner = mass & (region_odds(sample, [r.name for r in spec.regions].index(core)) > 0)
        mass = inner if inner.any() else mass

    logits = study_logits(sample, fused.support, mass, spec.labels)
    evidence = Evidence(logits, guess.relied_on, study=True)
    verdict = decide(evidence, spec)
    found = spec.labels.is_finding(verdict.label)

    concerns = list(head.scan.concerns)
    if head.sideways and (found or fused.disputed):
        concerns.append(Concern("unreliable_input", _SIDEWAYS))
    explained = any(kind == "partial_coverage" for kind, _ in concerns)
    if not explained and (lacking := shortfall(head, brain)):
        concerns.append(Concern("partial_coverage", lacking))
    if not (model.outlines or found):
        concerns.append(Concern("insensitive", _SLICES_ONLY))
    if fused.disputed and not found:
        concerns.append(Concern("unconfirmed_finding", _UNCONFIRMED))
    return Findings(
        guess,
        replace(evidence, concerns=tuple(concerns)),
        found=found,
        probability=1 - verdict.probabilities.get(spec.labels.negative or "", 0),
        log_odds=float(fused.support.max()),
        sample=sample,
        support=fused.support,
        outline=outline,
        step_mm=float(np.diff([*swept]).max(initial=1) * head.cell_mm[head.axes[0]]),
    )
