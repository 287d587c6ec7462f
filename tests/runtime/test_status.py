from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.special import softmax

from tests.builders.models import FIVE_LABELS
from tumorsense.core.evidence import Concern, ConcernKind, Evidence
from tumorsense.core.labels import SEQUENCES, TUMOR_LABELS, LabelSet
from tumorsense.core.wording import headline
from tumorsense.models.spec import Calibration, Network, Spec, Thresholds
from tumorsense.runtime.status import calibrated, decide

KINDS = get_args(ConcernKind.__value__)
GLIOMA, CLEAR = [0.97, 0.015, 0.01, 0.005], [0.01, 0.01, 0.01, 0.97]
BY_SEQUENCE = Calibration(
    tumor_confidence=None,
    clear_confidence=0.99,
    by_sequence={
        "t1c": Thresholds(tumor_confidence=0.9, clear_confidence=0.9),
        "t2": Thresholds(tumor_confidence=None, clear_confidence=None),
    },
)
logits = st.tuples(*[st.floats(-800, 800)] * 4)
concerns = st.lists(st.builds(Concern, st.sampled_from(KINDS), st.just("Why."))).map(tuple)
evidence = st.builds(Evidence, logits, st.sampled_from([None, *SEQUENCES]), concerns, st.booleans())


def spec(**fields):
    return Spec(name="test", networks=(Network(backbone="none", size=32),), **fields)


def verdict(shares, sequence=None, *concerns, **fields):
    return decide(Evidence(tuple(np.log(shares)), sequence, concerns), spec(**fields))


def words(verdict, labels=TUMOR_LABELS):
    return headline(verdict.status, verdict.label, verdict.plausible, labels)


@given(logits)
def test_without_calibration_the_probabilities_are_the_softmax(values):
    np.testing.assert_allclose(calibrated(values, Calibration()), softmax(values), atol=1e-9)


@given(evidence, st.floats(0.1, 5), st.floats(-3, 3))
def test_the_label_is_the_most_probable_and_only_ok_needs_no_reason(evidence, scale, bias):
    scales = {"presence_scale": scale, "presence_bias": bias, "type_scale": scale}
    result = decide(evidence, spec(calibration=BY_SEQUENCE.model_copy(update=scales)))
    assert (result.reason is None) == (result.status == "ok")
    if result.status != "refused":
        assert sum(result.probabilities.values()) == pytest.approx(1)
        assert result.probabilities[result.label] == max(result.probabilities.values())
        assert result.plausible[0] == result.label


@given(evidence)
def test_evidence_can_be_stored_as_json(evidence):
    adapter = TypeAdapter(Evidence)
    assert adapter.validate_json(adapter.dump_json(evidence)) == evidence


def test_an_uncertain_answer_names_what_remains_plausible():
    result = verdict([0.55, 0.43, 0.01, 0.01])
    assert (result.status, result.plausible) == ("uncertain", ("glioma", "meningioma"))
    assert "glioma or meningioma" in result.reason


def test_clearing_has_its_own_threshold_on_each_sequence():
    cleared = [verdict(CLEAR, s, calibration=BY_SEQUENCE).status == "ok" for s in SEQUENCES]
    assert cleared == [False, True, False, False]
    assert "rule out a tumour on T2" in verdict(CLEAR, "t2", calibration=BY_SEQUENCE).reason


@pytest.mark.parametrize("sequence", ["t2", "flair", None])
def test_a_type_is_ok_only_on_a_proven_sequence(sequence):
    assert verdict(GLIOMA, "t1c", calibration=BY_SEQUENCE).status == "ok"
    result = verdict(GLIOMA, sequence, calibration=BY_SEQUENCE)
    assert (result.status, result.label) == ("uncertain", "glioma")
    assert words(result) == "Tumour found, type not certain"
    assert result.reason.startswith("Tumour found, type not certain")


def test_a_doubtful_finding_on_an_unproven_sequence_is_not_called_found():
    result = verdict([0.6, 0.05, 0.05, 0.3], "flair", calibration=BY_SEQUENCE)
    assert "no_tumor" in result.plausible and "found" not in words(result) + result.reason


@pytest.mark.parametrize("kind", KINDS)
def test_every_concern_prevents_clearing_and_few_a_finding(kind):
    concern = Concern(kind, "The cause.")
    result = verdict(CLEAR, "t1c", concern)
    assert result.status != "ok" and result.reason.startswith("The cause.")
    stands = kind not in ("refusal", "weak_finding", "unreliable_input")
    assert (verdict(GLIOMA, "t1c", concern).status == "ok") == stands


def test_a_model_of_other_classes_speaks_only_of_those():
    unsure = verdict([0.01, 0.01, 0.01, 0.57, 0.4], labels=FIVE_LABELS)
    assert words(unsure, FIVE_LABELS) == "Uncertain: MS lesion or healthy"
    assert "tumour" not in unsure.reason


def test_without_a_negative_label_every_answer_is_a_finding():
    grades = LabelSet(("low", "high"))
    result = verdict([0.05, 0.95], None, Concern("partial_coverage", "A slab."), labels=grades)
    assert (result.status, words(result, grades)) == ("ok", "Most like high")
    assert result.probabilities == pytest.approx({"low": 0.05, "high": 0.95})
