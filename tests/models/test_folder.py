import json
import shutil

import pytest

from tests.builders.models import FIVE_LABELS, FORMAT_1, THREE_MAPS, write_model
from tumorsense.core.errors import ModelError
from tumorsense.models.folder import (
    BUNDLED,
    CARD,
    FINGERPRINTS,
    SPEC,
    checked_files,
    read_spec,
    write_spec,
)
from tumorsense.models.predictor import Model

NETWORK = {"backbone": "none", "size": 96}
REGION = {"name": "a", "meaning": "a", "part": "a", "value": 1}


@pytest.fixture
def folder(tmp_path):
    return write_model(tmp_path / "model")


def edit(folder, **fields):
    path = folder / SPEC
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_the_bundled_model_is_complete_and_under_50_mb():
    sizes = {path.name: path.stat().st_size for path in BUNDLED.iterdir()}
    assert sizes.keys() >= {CARD, SPEC, FINGERPRINTS, *checked_files(read_spec(BUNDLED))}
    assert sum(sizes.values()) < 50e6


def test_a_folder_keeps_its_own_labels_and_regions(five_label_model):
    spec = read_spec(five_label_model)
    assert (spec.labels, spec.regions) == (FIVE_LABELS, THREE_MAPS)


def test_changed_weights_are_not_run(folder):
    with (folder / "model.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ModelError, match="checksum"):
        Model(folder)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format_version": 3}, "newer TumorSense"),
        ({"networks": [NETWORK | {"size": 7}]}, "damaged: networks.0.size"),
        ({"networks": [NETWORK | {"size": 64}]}, "damaged: size"),
        ({"networks": [NETWORK | {"file": "../other.onnx"}]}, "damaged: networks.0.file"),
        ({"labels": {"keys": ["cat", "dog"]}}, "2 entries of the output logits"),
        ({"labels": {"keys": ["a", "b"], "negative": "a"}}, "must be the last"),
        ({"regions": [REGION]}, "1 entries of the output regions"),
        ({"regions": [REGION] * 3}, "its own name"),
        ({"never_cleared_on": ["dwi"]}, "dwi is not one of the sequences"),
    ],
)
def test_a_description_that_cannot_be_used_names_the_cause(folder, fields, cause):
    edit(folder, **fields)
    with pytest.raises(ModelError, match=cause):
        Model(folder)


def test_format_1_has_fixed_labels(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "model")
    edit(folder, labels=["cat", "dog"])
    with pytest.raises(ModelError, match="must list the labels"):
        Model(folder)


def test_outputs_are_taken_by_name(folder):
    assert Model(folder).gives("regions") and not Model(folder).gives("extra")
    edit(folder, networks=[NETWORK | {"outputs": ["logits", "evidence"]}])
    assert not Model(folder).outlines


def test_a_folder_without_a_model_says_so(tmp_path):
    with pytest.raises(ModelError, match="not a model folder"):
        Model(tmp_path)


def test_identity_follows_what_decides_answers_and_nothing_else(folder):
    identity = Model(folder).identity
    (folder / FINGERPRINTS).write_bytes(b"")
    write_spec(folder, read_spec(folder).model_copy(update={"training": {"notes": "New."}}))
    assert Model(folder).identity == identity
    edit(folder, gate_threshold=-1.234)
    assert Model(folder).identity != identity
