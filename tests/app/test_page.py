"""What Streamlit draws around the reading room, and a model of other classes."""

from pathlib import Path

from streamlit.testing.v1 import AppTest
from streamlit.web.server.app_discovery import discover_asgi_app

from tests.builders.app import Visitor, app_client
from tests.builders.heads import LEFT_BALL
from tests.builders.uploads import volume
from tumorsense.app.settings import MODEL_VARIABLE


def markup():
    script = "from tumorsense.app.page import show_page\nshow_page()"
    page = AppTest.from_string(script, default_timeout=300).run()
    assert not page.exception
    return "".join(element.proto.body for element in page.main.get("html"))


def test_a_hosted_app_warns_its_visitors_and_knows_no_label_of_its_own(five_label_model):
    assert discover_asgi_app(Path(__file__).parents[2] / "streamlit_app.py").is_asgi_app
    with app_client(five_label_model, TUMORSENSE_APP_HOURS="0.5") as client:
        shown, visitor = markup(), Visitor(client)
        (row,) = visitor.add({"head.nii.gz": volume(LEFT_BALL)})
        detail = visitor.change(row, "PUT", "review", label="ms_lesion")
    assert "Uploads leave your machine" in shown
    assert "deleted 0.5 h after" in shown
    assert (row["label"], detail["answer"]) == ("lymphoma", "Reviewed: MS lesion")
    assert [bar["name"] for bar in detail["bars"]][-2:] == ["MS lesion", "Healthy"]
    assert [(pen["value"], pen["name"]) for pen in detail["pens"]] == [
        (5, "Halo"),
        (6, "Centre"),
        (7, "Bright rim"),
    ]


def test_a_missing_model_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv(MODEL_VARIABLE, str(tmp_path / "<absent>"))
    assert "&lt;absent&gt;" in markup().partition("The app cannot start")[2]
