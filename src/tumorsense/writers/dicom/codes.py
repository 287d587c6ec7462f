"""Coded concepts. Standard ones come from pydicom's dictionary; the rest are private."""

from urllib.parse import quote

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.labels import TUMOR_LABELS, LabelSet
from tumorsense.writers.dicom.origin import plain

_SCHEME = "99TUMORSENSE"
_TUMOR: Code = codes.SCT.Neoplasm
_INDETERMINATE: Code = codes.SCT.IndeterminateResult

STATUS = Code("status", _SCHEME, "Result status")
LABEL = Code("label", _SCHEME, "Most probable class")
SERIES_READ = Code("series", _SCHEME, "Series read")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")  # TID 1500.


def private(key: str, meaning: str) -> Code:
    """Return a code in our own scheme. A model's keys and names can be any text."""
    return Code(quote(key, safe=""), _SCHEME, plain(wording.capital(meaning))[:64])


def private_scheme() -> CodingSchemeIdentificationItem:
    """Return the declaration that an object with private codes carries."""
    return CodingSchemeIdentificationItem(_SCHEME, name="TumorSense research codes")


def label_code(labels: LabelSet, key: str) -> Code:
    """A model's class is the closest that it knows and no diagnosis, so it has no SNOMED code."""
    return private(key, labels.name(key))


def lesion_type(labels: LabelSet) -> Code:
    """Return the standard code for what a model finds."""
    found: Code = _TUMOR if labels.noun == TUMOR_LABELS.noun else codes.SCT.Lesion
    return found


def finding(analysis: Analysis) -> Code:
    """Return the code for whether there is a lesion, which a doubt never rules out."""
    labels, label = analysis.labels, analysis.label
    if label and analysis.cleared:
        return label_code(labels, label)
    doubt = analysis.status != "ok" and labels.negative in analysis.plausible
    return lesion_type(labels) if analysis.found and not doubt else _INDETERMINATE
