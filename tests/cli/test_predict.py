import csv
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.builders.terminal import records, run, write_pictures
from tumorsense.cli.main import app
from tumorsense.core.wording import DISCLAIMER
from tumorsense.models.folder import BUNDLED

HOSTILE = [
    "=cmd()|'calc'!A0.png",
    "<script>alert(1).png",
    "[click](evil.example) [red]x.png",
    "esc\x1b]0;title\x07\x1b[2J.png",
    'two\nok lines, "quoted".png',
    "..\\..\\up.png",
    "-rf $(touch pwned).png",
    "\u202egnp.exe",
    "मस्तिष्क 脳.PNG",
    "long" * 61 + ".png",
    *(["latin-\udce9.png"] if sys.platform == "linux" else []),
]


def predict(*args):
    return CliRunner().invoke(app, ["predict", *map(str, args)])


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A folder with repeated names, a broken file and a stray, analysed into a folder within it."""
    home = tmp_path_factory.mktemp("archive")
    write_pictures(home / "scans", ["a/1.png", "b/1.png", "out/mine.png"])
    (home / "scans/a/empty.jpg").touch()
    (home / "scans/notes.txt").write_text("Not a scan.")
    command = "predict", "scans", "--json", "--out", "scans/out", "--csv", "scans/table.csv"
    return home, command, run(*command, cwd=home)


def test_an_unreadable_file_is_an_error_row_and_the_others_still_run(archive):
    _, _, result = archive
    rows = {row["path"]: row for row in records(result.stdout)}
    assert list(rows) == [
        f"scans/{name}" for name in ("a/1.png", "a/empty.jpg", "b/1.png", "out/mine.png")
    ]
    assert [path for path in rows if rows[path]["status"] == "error"] == ["scans/a/empty.jpg"]
    assert "is empty" in rows["scans/a/empty.jpg"]["reason"]
    assert result.returncode == 1
    assert "Skipped scans/notes.txt" in result.stderr
    assert "4 scans: " in result.stderr


def test_json_csv_and_mask_agree_with_python(archive, analyzer):
    home, _, result = archive
    expected = analyzer.analyze(home / "scans/b/1.png")
    row = records(result.stdout)[2]
    assert (row["status"], row["label"]) == (expected.status, expected.label)
    assert row["probabilities"] == pytest.approx(expected.probabilities, abs=1e-4)
    assert row["model"] == expected.model
    mask = np.asarray(Image.open(home / row["outputs"]["mask"]))
    np.testing.assert_array_equal(mask, expected.mask * 255)
    with (home / "scans/table.csv").open(newline="") as file:
        cells = list(csv.DictReader(file))[2]
    assert (cells["label"], cells["figure"]) == (row["label"], row["outputs"]["figure"])
    assert float(cells["p_glioma"]) == pytest.approx(row["probabilities"]["glioma"], abs=1e-6)


def test_inputs_with_one_name_get_files_of_their_own(archive):
    home, _, result = archive
    paths = [path for row in records(result.stdout) for path in row["outputs"].values()]
    assert len(set(paths)) == 6
    assert all((home / path).is_file() for path in paths)


def test_a_second_run_reads_no_result_back_and_keeps_the_first_table(archive):
    home, command, first = archive
    table = (home / "scans/table.csv").read_bytes()
    second = run(*command, cwd=home)
    assert second.stdout == first.stdout
    assert (home / "scans/table.1.csv").read_bytes() == table
    assert "kept as scans/table.1.csv" in second.stderr
    assert len(list((home / "scans/out").glob("*.png"))) == 7


def test_hostile_names_stay_text_in_every_output(tmp_path, monkeypatch):
    write_pictures(tmp_path / "in", HOSTILE)
    monkeypatch.chdir(tmp_path / "in")
    result = predict("--out", "../out", "--report", "--csv", "../table.csv", "--", *HOSTILE)
    assert result.exit_code == 0, result.output

    assert all(line.isprintable() for line in result.output.split("\n"))
    assert "two\\nok lines" in result.stdout
    assert "[click](evil.example) [red]x.png" in result.stdout
    assert result.output.count(DISCLAIMER) == 1

    rows = records((tmp_path / "out/tumorsense.jsonl").read_text(encoding="ascii"))
    assert [row["path"] for row in rows] == HOSTILE
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
        table = list(csv.reader(file))
    assert len(table) == 1 + len(HOSTILE)
    assert table[1][0] == f"'{HOSTILE[0]}"
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in table for cell in row)

    assert {path.name for path in tmp_path.glob("[!.]*")} == {"in", "out", "table.csv"}
    assert len(list((tmp_path / "in").iterdir())) == len(HOSTILE)
    assert len(list(tmp_path.glob("out/[!.]*"))) == 3 + 3 * len(HOSTILE)
    pages = "".join(page.read_text(encoding="utf-8") for page in tmp_path.glob("out/*_*.html"))
    assert "<script>alert" not in (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in pages
    assert "<script" not in pages

    again = predict("--out", "../out", "--csv", "../table.csv", "--resume", "--", *HOSTILE)
    assert again.stdout == ""
    assert f"({len(HOSTILE)} before resuming)" in again.stderr


def test_a_pattern_that_matches_the_outputs_is_no_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pictures(tmp_path, ["1.png"])
    (tmp_path / "out").mkdir()
    (tmp_path / "t.csv").touch()
    result = predict("1.png", "out", "t.csv", "--out", "out", "--csv", "t.csv", "--json")
    assert [row["path"] for row in records(result.stdout)] == ["1.png"]
    assert result.exit_code == 0


def test_another_model_folder_is_named_in_the_result(tmp_path):
    write_pictures(tmp_path, ["1.png"])
    spec = shutil.copytree(BUNDLED, tmp_path / "mine") / "model.json"
    spec.write_text(spec.read_text().replace('"name": "', '"name": "my-', 1))
    (row,) = records(predict(tmp_path / "1.png", "--json", "--model", spec.parent).stdout)
    assert row["model"].startswith("my-")


def test_a_bad_model_is_one_line_and_writes_nothing(tmp_path):
    result = predict("1.png", "--model", tmp_path, "--out", tmp_path / "out")
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert "is not a model folder" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([""], "is empty"),
        (["x", "--dicom"], "need --out"),
        (["x", "--resume"], "needs the --csv or --out"),
        (["x", "--out", __file__], "is a file"),
    ],
)
def test_options_that_cannot_work_are_refused_at_once(args, cause):
    result = predict(*args)
    assert result.exit_code == 2
    assert cause in result.stderr
