import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.builders.heads import LEFT_BALL, head_scan
from tests.builders.masks import ball_ml
from tests.builders.volumes import write_volume
from tumorsense.cli.main import app

PAGE = Path(__file__).parents[2] / "docs" / "cohort.md"
RADII = {"01": (12, 16), "02": (18, 14)}


def test_the_cohort_tutorial_runs_as_written(ball_model, tmp_path, monkeypatch):
    for subject, radii in RADII.items():
        for session, radius in enumerate(radii, 1):
            head = head_scan((LEFT_BALL[0], radius), spacing=(4, 2, 2))
            name = f"sub-{subject}/ses-{session}/anat/sub-{subject}_ses-{session}_ce-gad_T1w.nii.gz"
            write_volume(tmp_path / "bids" / name, head.pixels, head.affine)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
            continue
        command = shlex.split(code)[1:]
        if command[0] == "measure":
            (mask,) = Path("results").glob("sub-01_ses-2_*_mask.nii.gz")
            shutil.copy(mask, "corrected.nii.gz")
        else:
            command += ["--model", str(ball_model)]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    for subject, radii in RADII.items():
        expected = dict(enumerate(map(ball_ml, radii), 1))
        assert names["courses"][subject] == pytest.approx(expected, rel=0.2)
    assert Path("volumes.png").stat().st_size > 5000
    assert Path("results/index.html").read_text("utf-8").count("_report.html") == 4
    assert "Grown" in next(Path("change").glob("*.html")).read_text("utf-8")
    with Path("corrected.csv").open(newline="") as file:
        assert float(next(csv.DictReader(file))["core_ml"]) == names["courses"]["01"][2]
