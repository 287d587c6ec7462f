import json

import pytest

from tests.builders import outcomes
from tumorsense.evaluation.overlap import Overlap
from tumorsense.evaluation.studies import study_figures
from tumorsense.evaluation.tables import study_tables


def outcome(truth, label, status="ok", **fields):
    return outcomes.outcome(truth, label, status=status, volume=True, **fields)


OUTCOMES = [
    outcome("glioma", "glioma", source="a", dice=0.9),
    outcome("glioma", "meningioma", "uncertain", source="a", dice=0.7),
    outcome("glioma", "no_tumor", source="a", dice=0.0),
    outcome("tumor", "pituitary", source="b"),
    outcome("glioma", None, "refused", source="b", dice=0.0),
    outcome("no_tumor", "no_tumor", sequence="t1", skull_stripped=False),
    outcome("no_tumor", "no_tumor", "uncertain", sequence="t1", skull_stripped=False),
    outcome("no_tumor", "glioma", "uncertain", sequence="t1c", skull_stripped=True),
    outcome("no_tumor", None, "refused"),
]


def test_a_refusal_neither_finds_a_tumour_nor_clears_a_study():
    tables = study_tables(study_figures(OUTCOMES), detailed=False)
    counts, alarms, dice = (table.rows for table in tables)
    assert {name: count for name, count, _ in counts} == {
        "Tumours found": "3 of 5",
        "Tumours found, with status ok": "2 of 5",
        "Tumours given the right type": "1 of 4",
        "Tumours cleared with status ok": "1 of 5",
        "Tumour-free studies cleared": "2 of 4",
        "Tumour-free studies cleared, with status ok": "1 of 4",
        "Answers with status ok that are right": "2 of 3",
        "Refused": "2 of 9",
    }
    assert {name: count for name, count, _ in alarms} == {
        "Sequence: t1": "0 of 2",
        "Sequence: t1c": "1 of 1",
        "Sequence: unknown": "0 of 1",
        "Skull: with skull": "0 of 2",
        "Skull: skull-stripped": "1 of 1",
        "Skull: unknown": "0 of 1",
    }
    assert dice == [["a", "3", "0.70 (0.00–0.90)"], ["b", "1", "0.00 (0.00–0.00)"]]


def test_a_perfect_count_of_few_studies_has_a_wide_exact_interval():
    figures = json.loads(json.dumps(study_figures(OUTCOMES[:1] * 10)))
    assert (figures["found"]["low"], figures["found"]["high"]) == pytest.approx((0.025**0.1, 1))
    assert figures["cleared"] is None
    titles = [table.title for table in study_tables(figures)]
    assert titles == ["Whole studies", "Studies by source", "Outlines in 3D"]


def test_a_missed_region_counts_for_dice_and_volumes_but_has_no_distance():
    scores = [Overlap(0.8, 2, 10, 12), Overlap(0.9, 4, 30, 32), Overlap(0, None, 4, 0)]
    figures = study_figures([outcome("glioma", "glioma", regions={"core": s}) for s in scores])
    core = figures["regions"]["core"]
    assert (core["dice"]["median"], core["dice"]["count"]) == (0.8, 3)
    assert (core["hd95_mm"]["median"], core["hd95_mm"]["count"]) == (3, 2)
    limit = 1.96 * 12**0.5
    assert core["bland_altman"] == pytest.approx({"bias": 0, "low": -limit, "high": limit})
    assert study_tables(figures)[-1].rows[-1] == ["ICC of volumes", "0.982"]
