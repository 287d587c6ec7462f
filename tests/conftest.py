import os
from pathlib import Path

import pytest
from hypothesis import settings

import tumorsense
from tests.builders.models import write_five_label_model, write_model

os.environ["TUMORSENSE_SUBJECT_KEY"] = "test"  # Or a key is made in the user's own folder.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The reference data, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def analyzer():
    return tumorsense.Analyzer()


@pytest.fixture(scope="session")
def ball_model(tmp_path_factory):
    """A tiny model folder with the bundled labels and regions. See `builders.models`."""
    return write_model(tmp_path_factory.mktemp("balls"))


@pytest.fixture(scope="session")
def five_label_model(tmp_path_factory):
    """A tiny model folder with labels and maps of its own."""
    return write_five_label_model(tmp_path_factory.mktemp("five"))
