"""What the name of a series or a volume file says of how it was acquired."""

import re

from tumorsense.core.exam import Weighting

DIFFUSION = "It is a diffusion series."
PERFUSION = "It is a perfusion series."
FUNCTIONAL = "It is an fMRI series."
LOCALIZER = "It is a localizer."
PROJECTION = "It is a projection, not a stack of slices."
SUBTRACTION = "It is a subtraction image."


def time_series(volumes: int) -> str:
    """Return the end of a sentence that says what a 4D series is."""
    return f"a 4D series of {volumes:,} volumes, such as diffusion, perfusion or fMRI."


def _words(pattern: str) -> re.Pattern[str]:
    """Match whole words. Digits and underscores part them, as in `3DT1_post`."""
    return re.compile(rf"(?<![a-z])({pattern})(?![a-z])", re.IGNORECASE)


_UNSUITED = {
    DIFFUSION: _words(r"[a-z]?dwi|[a-z]?adc|dti|dki|diff|diffusion|tracew?|colfa|tensor"),
    PERFUSION: _words(
        r"perf|perfusion|pwi|dsc|dce|d?p?c?asl|(r|rel)?cb[fv]|(rel)?mtt|ttp|tmax|ktrans"
    ),
    FUNCTIONAL: _words(r"(rs)?fmri|bold|resting"),
    LOCALIZER: _words(
        r"locali[sz]er|loc|(aahead|aa)?scout|survey|pilot|smartbrain|3[- ]?pl(ane)?"
        r"|cal|calibration"
    ),
    PROJECTION: _words(r"mip|minip"),
    SUBTRACTION: _words(r"subtract(ion|ed)?|sub$"),
}
# A file's name also holds what people call their studies and subjects.
_EVERYDAY = _words(r"pilot|survey|loc|cal|calibration|sub|tensor|trace|resting|mip|mtt|ttp")
_AFTER_PERFUSION = _words(r"(post|after)[-_ ]*(perf|perfusion|dsc|dce)")
_THREE_PLANES = _words(r"3[- ]?pl(ane)?")
_ANATOMICAL = ("t1", "t2", "flair")
_T1 = re.compile(r"t1(?!\d)|mp2?[-_ ]?rage|spgr|bravo", re.IGNORECASE)
_FLAIR = re.compile(r"flair|t2f(?![a-z])|da(rk)?[-_ ]?fl(uid)?", re.IGNORECASE)
_T2 = re.compile(r"t2(?![\d*]|[-_ ]?star)", re.IGNORECASE)
_OTHER = _words(
    r"tof|mr[av]|angio\w*|swi|swan|t2[-_ ]?star|t2\*|hemo|pdw?|field[-_ ]?map|ciss|fiesta|b?trufi"
)
_PRODUCT = r"gad[a-z]*|dotarem|clariscan|(multi|pro)hance|magnevist|omniscan|elucirem|vueway"
_AGENT = rf"contraste?|con|gd|km|mdc|ce|c|{_PRODUCT}"
_NOT_SURGERY = r"(?![-_ ]*(op|fossa|surg|treat|rt|biopsy))"
_BEFORE = _words(
    rf"pre{_NOT_SURGERY}|nativ|native|c-(?![\w ]*\w)|ce-(no|none)"
    rf"|(pre|non?|without|w/?o|ohne|vor|sans|avant|sin|senza|prima)[-_ ]*({_AGENT})"
)
_AFTER = _words(
    rf"(t1w)?post{_NOT_SURGERY}(contrast|gd|gad)?|contraste?|gd|km|mdc|ce|c ?\+|{_PRODUCT}"
    r"|ce?t1w?|t1w?[-_ ]?(c|ce|gd|gad)|[a-z]*\+ ?c"
)
_NOT_HEAD = _words(
    r"[ctl]{0,2}s?[-_ ]?spine|cervical|thoracic|lumbar|neck|chest|breast|heart|abdomen|liver"
    r"|pelvis|prostate|knee|shoulder|hip|ankle|wrist"
)
_HEAD = _words(r"head|brain")


def unsuited(text: str) -> str | None:
    """Return why a series of this name shows no anatomy to analyse, if it does not."""
    text = _AFTER_PERFUSION.sub("", text)
    if weighting(text) in _ANATOMICAL:
        text = _THREE_PLANES.sub("", text)
    return next((why for why, pattern in _UNSUITED.items() if pattern.search(text)), None)


def unsuited_file(name: str) -> str | None:
    """Return `unsuited` for a file's name, unless that also says T1, T2 or FLAIR."""
    if weighting(name) in _ANATOMICAL:
        return None
    return unsuited(_EVERYDAY.sub("", name))


def weighting(text: str) -> Weighting | None:
    """Return the weighting that a name states, leaving contrast aside. T1 FLAIR is T1."""
    if _OTHER.search(text):
        return "other"
    if _T1.search(text):
        return "t1"
    if _FLAIR.search(text):
        return "flair"
    return "t2" if _T2.search(text) else None


def contrast(text: str) -> bool | None:
    """Return whether a name says that a contrast agent was given. None if it is silent."""
    if _BEFORE.search(text):
        return False
    return True if _AFTER.search(text) else None


def sequence(text: str) -> str | None:
    """Return the weighting that a name states, with contrast T1 (`t1c`) told from plain T1."""
    return "t1c" if (stated := weighting(text)) == "t1" and contrast(text) else stated


def is_elsewhere(text: str) -> bool:
    """Whether a name or body part speaks only of something other than the head."""
    return bool(_NOT_HEAD.search(text)) and not _HEAD.search(text)
