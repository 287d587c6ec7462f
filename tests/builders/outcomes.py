"""Outcomes without pixels: stated outright, or drawn from a network of a given skill."""

from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from tumorsense.core.errors import ReadError
from tumorsense.core.evidence import Evidence
from tumorsense.core.labels import TUMOR_LABELS
from tumorsense.datasets.rows import Row
from tumorsense.evaluation.outcomes import Outcome, truth_of
from tumorsense.models.spec import Network, Spec
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.runtime.status import Verdict, decide

SPEC = Spec(name="drawn", networks=(Network(backbone="none", size=96),))

_numbers = count()


def outcome(
    truth, answer, patient="", status="ok", probabilities=None, labels=TUMOR_LABELS, **fields
):
    """Return an outcome with this answer, None being a refusal. `fields` may be a Row's too."""
    own = {key: fields.pop(key) for key in ("source", "sequence") if key in fields}
    row = Row(Path(fields.pop("path", f"{next(_numbers)}.png")), truth, patient=patient, **own)
    chances = probabilities or {key: float(key == answer) for key in labels.keys}
    verdict = Verdict(status, answer, chances, (answer,), None)
    if answer is None:
        verdict = Verdict("refused", None, {}, (), "Not brain MRI.")
    evidence = Evidence(sequence=fields.pop("named", None))
    return Outcome(row, labels, truth_of(truth, labels), evidence, verdict, **fields)


def drawn(
    patients,
    sequence="t1c",
    *,
    slices=1,
    detects=4.0,
    tells=4.0,
    looks=None,
    gain=1.0,
    source="a",
    spec=SPEC,
    seed=0,
    study=False,
    **fields,
):
    """Return outcomes whose logits are `gain` times the true log-odds, with classes equally likely.

    Args:
        patients: How many of each label.
        detects: How many standard deviations part tumours from the rest; `tells`, the types.
        looks: The label that every scan looks like, whatever it is.
    """
    rng, labels, outcomes = np.random.default_rng(seed), spec.labels, []
    for label, number in patients.items():
        seen = looks or label
        for patient in range(number):
            for index in range(slices):
                odds = detects * (rng.normal() + detects * (0.5 - (seen == labels.negative)))
                own = tells * np.equal(labels.types, seen) + rng.normal(size=len(labels.types))
                types = log_softmax(gain * tells * own)
                logits = (*(types + gain * odds).tolist(), 0.0)[: len(labels.keys)]
                name = f"{source}-{label}-{seed}-{patient}"
                row = Row(Path(f"{name}-{index}.png"), label, None, name, source, sequence or "")
                evidence = Evidence(logits, sequence, study=study)
                truth, verdict = truth_of(label, labels), decide(evidence, spec)
                outcomes.append(
                    Outcome(row, labels, truth, evidence, verdict, volume=study, **fields)
                )
    return outcomes


class InProcess(AbstractContextManager):
    """What `evaluation.scoring` uses of a WorkerPool, without the processes."""

    def __init__(self, model):
        self.analyzer = Analyzer(model, threads=1)

    def __exit__(self, *_):
        pass

    def load(self):
        return self.analyzer.model

    def map(self, task, scans, name):
        for scan in scans:
            try:
                yield task(self.analyzer, scan)
            except ReadError as error:
                yield error
