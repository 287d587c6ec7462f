"""How a series was acquired, by one set of rules for DICOM headers and JSON sidecars."""

import re
from dataclasses import dataclass

from tumorsense.core.exam import Weighting
from tumorsense.readers.series import sequences

FEW_SLICES = 8
"""A stack of fewer slices than this is a scout, a screenshot, or the start of a series."""

_MODALITIES = {
    "CT": "CT",
    "PT": "PET",
    "NM": "nuclear medicine",
    "US": "ultrasound",
    "CR": "an X-ray",
    "DX": "an X-ray",
    "MG": "a mammogram",
    "XA": "X-ray angiography",
    "SEG": "a segmentation",
    "SR": "a report",
    "DOC": "a document",
}
_UNUSABLE = {
    sequences.LOCALIZER: {"LOCALIZER"},
    sequences.DIFFUSION: {"DIFFUSION", "ADC", "EADC", "TRACEW", "FA", "DIFFUSION_ISO"},
    sequences.PERFUSION: {"PERFUSION", "ASL", "RCBF", "RCBV", "MTT", "TTP"},
    sequences.FUNCTIONAL: {"FMRI", "BOLD"},
    "It is a mosaic, as fMRI, diffusion and perfusion series are stored.": {"MOSAIC"},
    "It is a phase image.": {"P", "PHASE", "IMAGINARY"},
}
_ON_REQUEST = {
    sequences.PROJECTION: {"MIP", "MIN_IP", "MAX_IP", "MNIP", "MIP_SAG", "MIP_COR", "MIP_TRA"},
    sequences.SUBTRACTION: {"SUB", "SUBTRACTION"},
    "It is an angiogram.": {"TOF", "FLOW_ENCODED"},
}
_STATED: dict[str, Weighting] = {
    "T1": "t1",
    "T2": "t2",
    "FLUID_ATTENUATED": "flair",
    "PROTON_DENSITY": "other",
    "T2_STAR": "other",
    "STIR": "other",
}
_NO_AGENT = re.compile(
    r"(no|non|none|without|w/?o)([-_ ]*(contrast|agent|gad\w*))*|native?"
    r"|[\d.,% ]*(normal )?(saline|nacl|water)( flush)?[\d.,% ]*(ml|cc)?",
    re.IGNORECASE,
)
_NOT_STATED = re.compile(
    r"anon\w*|de-?identified|removed|redacted|unknown|n/?a|-*|0*", re.IGNORECASE
)


def other_modality(modality: str) -> str | None:
    """Return a reason if a Modality rules out MRI. A converted picture of one has OT or SC."""
    if modality.upper() in ("MR", "", "OT", "SC"):
        return None
    return f"It is {_MODALITIES.get(modality.upper(), 'of another modality')}, not MRI."


@dataclass(frozen=True)
class Acquisition:
    """What a header says. Whatever it leaves out is empty or 0.

    Attributes:
        description: The series' own name.
        image_type: The words of its Image Type, in capitals.
        stated: Its Acquisition Contrast.
        techniques: Its Scanning Sequence: GR for a gradient echo, EP for echo-planar, and so on.
        timing: The repetition, echo and inversion times, in whole milliseconds.
        b_value: Its diffusion weighting.
        agent: The name of the contrast agent.
        dosed: Whether a volume or dose of an agent is recorded.
        administered: Whether the agent had been given by this frame, in an enhanced object.
        body_part: Its Body Part Examined.
    """

    description: str = ""
    image_type: frozenset[str] = frozenset()
    stated: str = ""
    techniques: frozenset[str] = frozenset()
    timing: tuple[int, int, int] = (0, 0, 0)
    b_value: float = 0.0
    agent: str = ""
    dosed: bool = False
    administered: bool | None = None
    body_part: str = ""

    @property
    def weighting(self) -> Weighting | None:
        """Its weighting, leaving contrast aside."""
        stated, timed = _STATED.get(self.stated), self._timed
        if (stated, timed) == ("t2", "flair"):  # FLAIR is a kind of T2, and some state only that.
            stated = None
        return sequences.weighting(self.description) or stated or timed

    @property
    def contrast(self) -> bool | None:
        """Whether a contrast agent had been given. None if nothing says."""
        if self.administered is not None:
            return self.administered
        # Some scanners stamp the agent on every series, those before the injection too.
        if (named := sequences.contrast(self.description)) is not None:
            return named
        if _NO_AGENT.fullmatch(self.agent):
            return None
        return self.dosed or not _NOT_STATED.fullmatch(self.agent) or None

    @property
    def unusable(self) -> str | None:
        """Why it shows no anatomy to analyse."""
        return self._by_type(_UNUSABLE) or (sequences.DIFFUSION if self.b_value > 0 else None)

    @property
    def on_request(self) -> str | None:
        """Why it is not a structural series, though it may show the anatomy."""
        if "EP" in self.techniques and sequences.weighting(self.description) not in ("t1", "flair"):
            return "It is echo-planar, as diffusion, perfusion and fMRI series are."
        return self._by_type(_ON_REQUEST)

    @property
    def elsewhere(self) -> bool:
        """Whether it is said to show another part of the body."""
        named = self.description, f"{self.description} {self.body_part}"
        return any(map(sequences.is_elsewhere, named))

    def _by_type(self, reasons: dict[str, set[str]]) -> str | None:
        words = {*self.image_type, self.stated}
        return next((why for why, types in reasons.items() if words & types), None)

    @property
    def _timed(self) -> Weighting | None:
        repetition, echo, inversion = self.timing
        if not repetition or not echo:
            return None
        if echo >= 60:
            return "flair" if inversion >= 1500 else "t2"
        if "GR" in self.techniques:
            return "t1" if echo < 12 else "other"
        return "t1" if echo < 35 and (repetition < 1000 or 400 <= inversion < 1500) else "other"
