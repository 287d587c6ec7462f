"""The words that every interface uses for a result, so that none claims more than another."""

from collections.abc import Sequence

from tumorsense.core.labels import SEQUENCE_NAMES, TUMOR_LABELS, LabelSet

DISCLAIMER = "Research software, not a medical device. Do not use it for patient care."
OUTLINE_MEANING = (
    "The outline marks the tumour core on T1, and the whole abnormality on T2 and FLAIR."
)
HEATMAP_MEANING = "Grad-CAM shows where the evidence for the reported class lies."
STATUS_WORDS = {"ok": "Confident", "uncertain": "Uncertain", "refused": "Refused", "error": "Error"}


def percent(probability: float) -> str:
    """Return a whole percentage that never rounds to certainty."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def capital(text: str) -> str:
    """Start a sentence with a name, leaving the capitals in it, as in "MS lesion"."""
    return text[:1].upper() + text[1:]


def headline(
    status: str, label: str | None, plausible: Sequence[str], labels: LabelSet = TUMOR_LABELS
) -> str:
    """Return the answer in plain words."""
    noun = labels.noun
    if label is None:
        return "Not analysed"
    if status == "ok" and noun is None:
        return f"Most like {labels.name(label)}"
    if status == "ok" and label == labels.negative:
        return f"No {noun} found"
    if status == "ok":
        return capital(f"{noun} found, most like {labels.name(label)}")
    if tuple(plausible) == (labels.negative,):
        if noun is None:
            return f"Uncertain: most like {labels.name(label)}"
        return f"Uncertain: no {noun} found, but one cannot be ruled out"
    if noun and set(plausible) == set(labels.types):
        return capital(f"{noun} found, type not certain")
    if noun and set(plausible) == set(labels.keys) and label != labels.negative:
        return f"Uncertain: there may be a {noun}"
    return f"Uncertain: {labels.either(plausible)}"


def edited_headline(label: str | None, labels: LabelSet) -> str:
    """Return the answer of a person who changed the model's label or outlines."""
    return f"Reviewed: {labels.name(label) if label else 'outlined, with no label'}"


def type_limit(labels: LabelSet) -> str:
    """Return what to say beside any type that is named."""
    if labels.keys == TUMOR_LABELS.keys:
        return (
            "The type is the closest of three, learned mostly from contrast T1. "
            "Other tumours and lesions, such as metastases, can look the same."
        )
    return "The class is the closest of those that the model knows. Others can look the same."


def clear_limit(labels: LabelSet) -> str:
    """Return what to say beside an answer that found nothing."""
    sought = f"{labels.noun}s" if labels.noun else "the model's classes"
    return f"Only {sought} are sought. Finding none does not mean that the scan is normal."


def unsure(labels: LabelSet, plausible: Sequence[str]) -> str:
    """Say that no label is probable enough."""
    if labels.noun is None:
        doubt = "which class this is"
    elif labels.negative in plausible:
        doubt = f"whether there is a {labels.noun}"
    else:
        doubt = f"which type the {labels.noun} is"
    return f"The model is not sure {doubt}. It could be {labels.either(plausible)}."


def type_unproven(labels: LabelSet, sequence: str | None, maybe_nothing: bool) -> str:
    """Say that the model has not been shown to tell types apart on a sequence."""
    why = f"model has not been shown to tell types apart {_on(sequence)}."
    if maybe_nothing:
        return f"The model is not sure whether there is a {_noun(labels)}. The {why}"
    if labels.noun is None:
        return f"The {why}"
    return capital(f"{labels.noun} found, type not certain: the {why}")


def clearing_unproven(labels: LabelSet, sequence: str | None) -> str:
    """Say that the model has not been shown to rule out a finding on a sequence."""
    return f"The model has not been shown to rule out a {_noun(labels)} {_on(sequence)}."


def not_ruled_out(labels: LabelSet) -> str:
    """Say what follows from a concern when nothing was found."""
    return f"A {_noun(labels)} cannot be ruled out."


def often_invisible(labels: LabelSet, insensitive: str, sequence: str | None) -> str:
    """Say why a study is not cleared if its `sequence` is, or may be, an insensitive one."""
    name = SEQUENCE_NAMES[insensitive]
    read = f"Only {name} was read" if sequence == insensitive else f"What was read may be {name}"
    return f"{read}, and {_noun(labels)}s are often invisible on it."


def _noun(labels: LabelSet) -> str:
    return labels.noun or "finding"


def _on(sequence: str | None) -> str:
    return f"on {SEQUENCE_NAMES[sequence]}" if sequence else "when the sequence is in doubt"
