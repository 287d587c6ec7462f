"""Which sequence a scan is, from its pixels first and its name second, and what that can show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tumorsense.core.labels import SEQUENCE_NAMES, mask_region
from tumorsense.core.segmentation import UNNAMED
from tumorsense.models.spec import Spec
from tumorsense.runtime.reading import Reading
from tumorsense.runtime.status import softmax

_POSSIBLE = 0.25  # The pixels leave a sequence of this probability open.


@dataclass(frozen=True)
class SequenceGuess:
    """What is known of a scan's sequence.

    Attributes:
        sequence: One of SEQUENCES. None if it is in doubt.
        named: What its header or name says, if anything.
        probabilities: What its pixels say. Empty if the model cannot tell.
        shown: The names of the regions that it shows, outermost first.
        insensitive: The sequence that it may be, if that is one on which no study is cleared.
    """

    sequence: str | None
    named: str | None
    probabilities: dict[str, float]
    shown: tuple[str, ...]
    insensitive: str | None

    @property
    def region(self) -> str:
        """The region that its `mask` marks."""
        return self.shown[0] if self.shown else UNNAMED

    @property
    def disagreement(self) -> str | None:
        """A sentence, if the name and the pixels disagree."""
        if self.named in (None, self.sequence):
            return None
        looks = f"like {SEQUENCE_NAMES[self.sequence]}" if self.sequence else "otherwise"
        return f"It is named as {SEQUENCE_NAMES[self.named or '']}, but looks {looks} to the model."


def guess_sequence(spec: Spec, readings: Iterable[Reading], named: str | None) -> SequenceGuess:
    """Trust the pixels where they are clear. Otherwise take the name, if they allow it."""
    named = named if named in SEQUENCE_NAMES else None
    logits = [r.outputs.sequence for r in readings if r.outputs.sequence is not None]
    shares = softmax(logits).mean(axis=0).tolist() if logits else []
    probabilities = dict(zip(spec.sequences, shares, strict=False))
    likeliest = max(probabilities, key=probabilities.__getitem__, default=None)
    if likeliest and probabilities[likeliest] >= spec.sequence_confidence:
        sequence: str | None = likeliest
    else:
        sequence = named if probabilities.get(named or "", 1) >= _POSSIBLE else None

    def among(sequences: Sequence[str]) -> bool:
        if sequence:
            return sequence in sequences
        return sum(probabilities.get(each, 0) for each in sequences) > spec.sequence_confidence

    shown = [region.name for region in spec.regions if among(region.sequences)]
    if not (shown or sequence) and (usual := mask_region(None, spec.regions)):
        shown = [usual]
    possible = {named, *(each for each, share in probabilities.items() if share >= _POSSIBLE)}
    insensitive = next((each for each in spec.never_cleared_on if each in possible), None)
    return SequenceGuess(sequence, named, probabilities, tuple(shown), insensitive)
