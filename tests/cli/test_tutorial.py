import csv
import json
import re
import shlex
import shutil
from collections import defaultdict
from pathlib import Path

from typer.testing import CliRunner

from tumorsense.cli.main import app

PAGE = Path(__file__).parents[2] / "docs" / "training.md"
DIAGNOSES = {"glioma": "intra-axial", "meningioma": "extra-axial", "no_tumor": "healthy"}
EACH = 14


def read(table):
    with table.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_tutorial_runs_as_written(data, tmp_path, monkeypatch):
    patients = defaultdict(dict)
    for row in read(data / "slices.csv"):
        if row["split"] == "test" and row["source"] in ("cheng", "web"):
            patients[row["label"]].setdefault(row["patient"], data / row["path"])
    (tmp_path / "scans").mkdir()
    lines = ["File,Diagnosis,MRN"]
    for label, diagnosis in DIAGNOSES.items():
        for path in list(patients[label].values())[:EACH]:
            shutil.copyfile(path, tmp_path / "scans" / f"{len(lines)}.jpg")
            lines.append(f"scans/{len(lines)}.jpg,{diagnosis},{70100 + len(lines)}")
    (tmp_path / "scans.csv").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    tutorial = PAGE.read_text(encoding="utf-8").split("\n## ")[1]
    commands = re.findall(r"^tumorsense (.*)$", tutorial, re.MULTILINE)
    assert len(commands) == 5
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command))
        assert result.exit_code == 0, (command, result.output)

    folds = Path("mine/cross-validation")
    assert {line["fold"] for line in read(folds / "predictions.csv")} == {"1", "2", "3"}
    figures = json.loads((folds / "metrics.json").read_text(encoding="utf-8"))
    assert figures["as_given"]["slices"]["accuracy"]["value"] >= 0.6
    assert Path("comparison/report.html").is_file()
    results = read(Path("results.csv"))
    assert len(results) == 3 * EACH
    assert {line["label"] for line in results} == {"intra-axial", "extra-axial", "no_tumor"}
