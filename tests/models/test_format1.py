"""Release 0.1.0 wrote these folders, and gave these identities and answers."""

import shutil
from pathlib import Path

import pytest

from tests.builders.heads import LEFT_BALL, RIGHT_BALL, cropped, head_scan
from tests.builders.models import FORMAT_1
from tumorsense.models.folder import describe, read_spec, write_spec
from tumorsense.runtime.analyzer import Analyzer

HEAD = head_scan(LEFT_BALL, RIGHT_BALL)
THICK = head_scan(LEFT_BALL, spacing=(6.5, 1.5, 1.5))
ANSWERS = {  # The source, status, label, its probability, and the sums of the mask and heatmap.
    "picture": (HEAD.pixels[45], "ok", "meningioma", 0.921997, 196, 187.1),
    "clear picture": (HEAD.pixels[20], "uncertain", "no_tumor", 0.928458, 0, 0.0),
    "thin slices": (HEAD, "ok", "meningioma", 0.991271, 2837, 2704.9),
    "thick slices": (THICK, "ok", "meningioma", 0.983774, 1135, 1088.4),
    "healthy": (head_scan(), "ok", "no_tumor", 0.996604, 0, 0.0),
    "slab": (cropped(head_scan(), 0, 30, 50), "uncertain", "no_tumor", 0.999296, 0, 0.0),
}


def test_a_folder_keeps_its_identity(tmp_path):
    shutil.copy(Path(__file__).with_name("released_model.json"), tmp_path / "model.json")
    assert describe(tmp_path)[1] == "tumorsense@51c87574145c"
    assert describe(FORMAT_1)[1] == "balls@4c6cd6909d0c"


@pytest.mark.parametrize("case", ANSWERS)
def test_a_folder_gives_the_same_answers(case):
    source, status, label, probability, voxels, heat = ANSWERS[case]
    analysis = Analyzer(FORMAT_1).analyze(source)
    assert (analysis.status, analysis.label) == (status, label)
    assert analysis.probabilities[label] == pytest.approx(probability, abs=1e-5)
    assert (analysis.mask.sum(), analysis.heatmap.sum()) == pytest.approx((voxels, heat), abs=1)


def test_a_folder_that_is_written_again_means_the_same(tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "copy")
    write_spec(copy, read_spec(FORMAT_1))
    assert '"format_version": 2' in (copy / "model.json").read_text()
    assert read_spec(copy) == read_spec(FORMAT_1)
