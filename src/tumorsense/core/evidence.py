"""All that an answer rests on. It is plain data, so it can be stored and decided again."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

type ConcernKind = Literal[
    "refusal",
    "partial_coverage",
    "unread_series",
    "unconfirmed_finding",
    "insensitive",
    "weak_finding",
    "unreliable_input",
]


class Concern(NamedTuple):
    """A reason for doubt that the probabilities do not show.

    | kind | what it says | what it prevents |
    | --- | --- | --- |
    | `refusal` | This is not brain MRI. | any answer |
    | `partial_coverage` | Some of the brain was not seen. | clearing |
    | `unread_series` | A series that may be structural was not read. | clearing |
    | `unconfirmed_finding` | A slice showed something that fusion dismissed. | clearing |
    | `insensitive` | The sequence or the model often misses tumours. | clearing |
    | `weak_finding` | Only one series of several shows it, and faintly. | any `ok` |
    | `unreliable_input` | The pixels are not as a scanner made them. | any `ok` |

    Attributes:
        text: A sentence for the user. It never holds text from a DICOM study.
    """

    kind: ConcernKind
    text: str


@dataclass(frozen=True)
class Evidence:
    """What `decide` reads.

    Attributes:
        logits: One for each label, not calibrated. Empty if the scan was refused.
        sequence: The one of SEQUENCES that the answer rests on. None if it is in doubt.
        concerns: In the order in which to tell them.
        study: Whether the logits sum up a volume, since volumes have their own calibration.
    """

    logits: tuple[float, ...] = ()
    sequence: str | None = None
    concerns: tuple[Concern, ...] = ()
    study: bool = False

    @classmethod
    def refusal(cls, reason: str) -> Evidence:
        """Return the evidence of a scan that must not be analysed."""
        return cls(concerns=(Concern("refusal", reason),))
