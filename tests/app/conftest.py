import pytest

from tests.builders.app import Visitor, app_client


@pytest.fixture(scope="module")
def client(ball_model):
    with app_client(ball_model) as client:
        yield client


@pytest.fixture
def visitor(client):
    visitor = Visitor(client)
    yield visitor
    visitor.send("DELETE", "list")
