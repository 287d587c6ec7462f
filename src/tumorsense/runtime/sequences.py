"""Which sequence a scan is, from its pixels first and its name second, and what that can show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tumorsense.core.exam import Series
from tumorsense.core.labels import SEQUENCE_NAMES, mask_region
from tumorsense.core.segmentation import UNNAMED
from tumorsense.models.spec import Spec
from tumorsense.runtime.reading import Reading
from tumorsense.runtime.status import softmax

_VERY_SURE = 0.9
_POSSIBLE = 0.25  # The pixels leave a sequence of this probability open.


@dataclass(frozen=True)
class SequenceGuess:
    """What is known of a scan's sequence.

    Attributes:
        sequence: One of SEQUENCES. None if it is in doubt.
        named: Those that its header or name allows. Empty if they are silent.
        probabilities: What its pixels say. Empty if the model cannot tell.
        shown: The names of the regions that it shows, outermost first.
        insensitive: The sequence that it may be, if that is one on which no study is cleared.
    """

    sequence: str | None
    named: tuple[str, ...]
    probabilities: dict[str, float]
    shown: tuple[str, ...]
    insensitive: str | None

    @property
    def region(self) -> str:
        """The region that its `mask` marks."""
        return self.shown[0] if self.shown else UNNAMED

    @property
    def relied_on(self) -> str | None:
        """The sequence whose thresholds apply.

        Plain T1 with bright scalp can pass for contrast T1, on which a type may be `ok`. So the
        pixels alone earn that only if the name is silent on contrast and they are very sure.
        """
        if self.sequence != "t1c" or "t1" not in self.named:
            return self.sequence
        return (
            "t1c"
            if "t1c" in self.named and self.probabilities.get("t1c", 0) >= _VERY_SURE
            else None
        )

    @property
    def disagreement(self) -> str | None:
        """A sentence, if the name and the pixels disagree."""
        if not self.named or not self.sequence or self.sequence in self.named:
            return None
        named, seen = SEQUENCE_NAMES[self.named[0]], SEQUENCE_NAMES[self.sequence]
        return f"It is named as {named}, but looks like {seen} to the model."


def named_sequences(series: Series) -> tuple[str, ...]:
    """Return the sequences that a header allows. Many T1 series do not mention their contrast."""
    if series.weighting == "t1" and series.contrast is None:
        return "t1", "t1c"
    return (series.sequence,) if series.sequence in SEQUENCE_NAMES else ()


def guess_sequence(
    spec: Spec, readings: Iterable[Reading], named: tuple[str, ...] = ()
) -> SequenceGuess:
    """Trust the pixels where they are clear. Otherwise take the name, if they allow it."""
    logits = [r.outputs.sequence for r in readings if r.outputs.sequence is not None]
    shares = softmax(logits).mean(axis=0).tolist() if logits else []
    probabilities = dict(zip(spec.sequences, shares, strict=False))
    likeliest = max(probabilities, key=probabilities.__getitem__, default=None)
    if likeliest and probabilities[likeliest] >= spec.sequence_confidence:
        sequence: str | None = likeliest
    else:
        allowed = [each for each in named if probabilities.get(each, 1) >= _POSSIBLE]
        sequence = allowed[0] if len(allowed) == 1 else None

    def among(sequences: Sequence[str]) -> bool:
        if sequence:
            return sequence in sequences
        return sum(probabilities.get(each, 0) for each in sequences) > spec.sequence_confidence

    shown = [region.name for region in spec.regions if among(region.sequences)]
    if not (shown or sequence) and (usual := mask_region(None, spec.regions)):
        shown = [usual]
    possible = {*named, *(each for each, share in probabilities.items() if share >= _POSSIBLE)}
    insensitive = next((each for each in spec.never_cleared_on if each in possible), None)
    return SequenceGuess(sequence, named, probabilities, tuple(shown), insensitive)
