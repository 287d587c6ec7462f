import os
import re
import shutil
import subprocess

import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.builders.terminal import COMMAND, run, write_pictures
from tumorsense.cli.main import app
from tumorsense.cli.shared import needs_extra
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.wording import DISCLAIMER

HEAVY = {"numpy", "cv2", "PIL", "onnxruntime", "pydantic", "pydicom", "scipy", "rich", "torch"}


# Typer itself imports pydantic, once it has an argument to convert. A slow run draws a bar.
@pytest.mark.parametrize(
    ("args", "allowed"), [(["--help"], set()), (["predict", "."], {"pydantic", "rich"})]
)
def test_the_main_process_imports_nothing_heavy(args, allowed, tmp_path):
    write_pictures(tmp_path, ["1.png", "2.png"])
    result = run(*args, cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))
    assert result.returncode == 0
    assert "typer" in imported
    assert imported & HEAVY <= allowed


def test_the_demo_shows_both_samples_and_saves_their_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    rows = re.findall(r"^(?:ok|uncertain) .*%  (.*)$", result.stdout, re.MULTILINE)
    assert sorted(rows) == ["Sample head MRI", "Sample head MRI with a synthetic lesion"]
    assert result.output.count(DISCLAIMER) == 1
    figures = re.findall(r"\S+_figure\.png", result.stdout)
    assert [Image.open(path).format for path in figures] == ["PNG", "PNG"]


def test_a_missing_extra_is_named():
    with pytest.raises(TumorSenseError, match=r"tumorsense\[cluster\]"), needs_extra("cluster"):
        __import__("not_installed_anywhere")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("args", [["demo"], ["predict", "in", "--out", "o", "--csv", "t.csv"]])
def test_no_default_command_opens_a_network_socket(args, tmp_path):
    # System calls are watched, since a native library's traffic would pass Python by.
    write_pictures(tmp_path / "in", ["1.png", "2.png"])
    watch = ["strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=socket,openat"]
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([*watch, *COMMAND, *args], cwd=tmp_path, env=environment, check=True)
    calls = (tmp_path / "calls").read_text()
    assert "model.onnx" in calls  # So the process that runs the model was watched.
    assert "AF_INET" not in calls
