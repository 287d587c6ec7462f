"""From evidence to probabilities, a label and a status. Nothing else sets a status."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tumorsense.core import wording
from tumorsense.core.analysis import Status
from tumorsense.core.evidence import Evidence
from tumorsense.core.labels import TUMOR_LABELS, LabelSet
from tumorsense.models.spec import Calibration, Spec

_PLAUSIBLE_SHARE = 0.95
_AGAINST_A_FINDING = ("weak_finding", "unreliable_input")  # The rest only prevent clearing.


class Verdict(NamedTuple):
    """The fields of an Analysis that follow from its evidence."""

    status: Status
    label: str | None
    probabilities: dict[str, float]
    plausible: tuple[str, ...]
    reason: str | None


def tumor_log_odds(logits: ArrayLike, labels: LabelSet = TUMOR_LABELS) -> NDArray[np.float64]:
    """Return the uncalibrated log-odds of any finding, from logits whose last axis is the labels.

    They are infinite if there is no negative label.
    """
    values = np.asarray(logits, np.float64)
    absent = values[..., -1] if labels.negative else -np.inf
    return np.asarray(np.logaddexp.reduce(values[..., : len(labels.types)], axis=-1) - absent)


def presence(log_odds: ArrayLike, calibration: Calibration) -> NDArray[np.float64]:
    """Return the calibrated probability of a finding."""
    odds = calibration.presence_scale * np.asarray(log_odds, np.float64) + calibration.presence_bias
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def softmax(logits: ArrayLike) -> NDArray[np.float64]:
    """Return probabilities along the last axis. SciPy's is slow to import."""
    values = np.asarray(logits, np.float64)
    return np.asarray(np.exp(values - np.logaddexp.reduce(values, axis=-1, keepdims=True)))


def calibrated(
    logits: ArrayLike, calibration: Calibration, labels: LabelSet = TUMOR_LABELS
) -> NDArray[np.float64]:
    """Return probabilities. Presence and type are scaled apart, since they err differently."""
    values = np.asarray(logits, np.float64)
    types = softmax(calibration.type_scale * values[..., : len(labels.types)])
    if labels.negative is None:
        return types
    present = presence(tumor_log_odds(values, labels), calibration)[..., None]
    return np.concatenate([present * types, 1 - present], axis=-1)


def decide(evidence: Evidence, spec: Spec) -> Verdict:
    """Name the most probable label, and say whether it can be relied on, or why not."""
    if refusals := [text for kind, text in evidence.concerns if kind == "refusal"]:
        return Verdict("refused", None, {}, (), refusals[0])
    labels, negative = spec.labels, spec.labels.negative
    calibration = spec.study_calibration if evidence.study else spec.calibration
    shares = calibrated(evidence.logits, calibration, labels).tolist()
    probabilities = dict(zip(labels.keys, shares, strict=True))
    ranked = sorted(labels.keys, key=lambda key: -probabilities[key])
    label, found = ranked[0], ranked[0] != negative
    thresholds = calibration.at(evidence.sequence)
    needed = thresholds.tumor_confidence if found else thresholds.clear_confidence
    reasons = [text for kind, text in evidence.concerns if not found or kind in _AGAINST_A_FINDING]
    plausible = {label, negative} if reasons else {label}

    if needed is None and found:
        plausible.update(labels.types)
        if negative and probabilities[negative] > 1 - _PLAUSIBLE_SHARE:
            plausible.add(negative)
        reasons.append(wording.type_unproven(labels, evidence.sequence, negative in plausible))
    elif needed is not None and probabilities[label] < needed:
        covered = np.cumsum([probabilities[key] for key in ranked])
        plausible.update(ranked[: max(2, int(np.searchsorted(covered, _PLAUSIBLE_SHARE)) + 1)])
        reasons.append(wording.unsure(labels, [key for key in ranked if key in plausible]))
    elif reasons and not found:
        reasons.append(wording.not_ruled_out(labels))
    elif needed is None:
        reasons.append(wording.clearing_unproven(labels, evidence.sequence))
    return Verdict(
        "uncertain" if reasons else "ok",
        label,
        probabilities,
        tuple(key for key in ranked if key in plausible),
        " ".join(dict.fromkeys(reasons)) or None,
    )
