import json
import shutil

import pytest

from tumorsense.core.errors import ModelError
from tumorsense.models.folder import BUNDLED
from tumorsense.models.predictor import Model


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED, tmp_path / "model")


def edit(folder, **fields):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_the_bundled_model_is_complete_and_under_25_mb():
    sizes = {path.name: path.stat().st_size for path in BUNDLED.iterdir()}
    assert sizes.keys() == {"README.md", "fingerprints.npy", "model.json", "model.onnx"}
    assert sum(sizes.values()) < 25e6


def test_changed_weights_are_not_run(copy):
    with (copy / "model.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ModelError, match="checksum"):
        Model(copy)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format_version": 3}, "newer TumorSense"),
        ({"size": 7}, "damaged: size"),
        ({"size": 64}, "damaged: size"),
        ({"labels": ["cat", "dog"]}, "must list the labels"),
    ],
)
def test_a_description_that_cannot_be_used_names_the_cause(copy, fields, cause):
    edit(copy, **fields)
    with pytest.raises(ModelError, match=cause):
        Model(copy)


def test_a_folder_without_a_model_says_so(tmp_path):
    with pytest.raises(ModelError, match="not a model folder"):
        Model(tmp_path)


def test_identity_follows_the_calibration(copy, analyzer):
    assert Model(copy).identity == analyzer.model.identity
    edit(copy, gate_threshold=-1.234)
    assert Model(copy).identity != analyzer.model.identity
