import base64
import html
import io
import re
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.testing.v1 import AppTest

from tests.builders.dicom import PATIENT_NAME, write_series, zip_folder
from tests.builders.heads import ball_analyzer
from tests.builders.uploads import picture, study, volume
from tests.builders.volumes import phantom
from tumorsense.app import intake, page, settings
from tumorsense.app.launch import SCRIPT
from tumorsense.core import wording
from tumorsense.writers.overlay import OUTLINE_COLOUR

HOSTILE = "FLAIR <img src=x> **b** [l](x) :red[r]"


@pytest.fixture
def model(monkeypatch):
    analyzer = ball_analyzer()
    monkeypatch.setattr(page, "shared_analyzer", lambda: analyzer)
    return analyzer.model


def visit(*uploads, script=SCRIPT):
    app = AppTest.from_file(script, default_timeout=300).run()
    if uploads:
        app.file_uploader[0].set_value([(*each, "application/octet-stream") for each in uploads])
        app.run()
    return app


def markup(app):
    assert not app.exception
    return "".join(element.proto.body for element in app.main.get("html"))


def text(app):
    return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", markup(app)).split()))


def pictures(app):
    found = re.findall(r'base64,([^"]+)" alt="([^"]+)"', markup(app))
    return {alt: np.asarray(Image.open(io.BytesIO(base64.b64decode(png)))) for png, alt in found}


def outlined(picture):
    return np.argwhere((picture == OUTLINE_COLOUR).all(axis=2)) / picture.shape[:2]


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def select_row(app, row):
    app.session_state[app.dataframe[0].key] = {"selection": {"rows": [row]}}
    return app.run()


@pytest.mark.parametrize("number", [0, 1])
def test_an_example_goes_through_the_real_model(number, analyzer):
    app = visit()
    assert text(app).count(wording.DISCLAIMER) == 1
    app.button(key=f"example-{number}").click().run()
    expected = analyzer.analyze(intake.sample_scans()[number])
    assert f"{expected.scan.name} {expected.headline}" in text(app)
    assert ("synthetic" in text(app)) == bool(number)


def test_a_picture_shows_its_answer_four_bars_and_three_panels(model):
    app = visit(picture("a.png"))
    assert "Confident a.png Tumour found, most like meningioma" in text(app)
    assert "Glioma <1% Meningioma >99% Pituitary tumour <1% No tumour <1%" in text(app)
    for sentence in wording.DISCLAIMER, wording.TYPE_LIMIT, wording.OUTLINE_MEANING:
        assert text(app).count(sentence) == 1
    shown = pictures(app)
    assert list(shown) == ["Grad-CAM colour scale", "Scan", "Grad-CAM", "Tumour outline"]
    np.testing.assert_allclose(outlined(shown["Tumour outline"]).mean(axis=0), (0.4, 0.68), 0.05)
    assert "-edge" not in markup(app)  # A picture has no left or right.


def test_opacity_changes_the_overlay_and_does_not_run_the_model(model):
    app = visit(picture("a.png"))
    assert not np.array_equal(pictures(app)["Grad-CAM"], pictures(app)["Scan"])
    app.slider(key="opacity").set_value(0).run()
    assert np.array_equal(pictures(app)["Grad-CAM"], pictures(app)["Scan"])
    assert len(model.images) == 1


def test_each_state_is_named_with_its_reason(model, tmp_path):
    model.ceiling = 0.5
    (ct,) = write_series(tmp_path, phantom()[:1], Modality="CT")
    app = visit(picture("a.png"), picture("b.png", False), ("c.png", b""), ("d", ct.read_bytes()))
    table = app.dataframe[0].value
    assert list(table["Status"]) == ["Uncertain", "Confident", "Error", "Refused"]
    assert list(table["No tumour"].round()[:2]) == [38, 100]
    assert table["No tumour"].max() < 100
    assert "4 scans Confident 1 Uncertain 1 Refused 1 Error 1" in text(app)
    assert "Uncertain: meningioma or no tumour The model is not sure" in text(app)
    assert f"b.png No tumour found {wording.CLEAR_LIMIT}" in text(select_row(app, 1))
    assert len({shown.tobytes() for shown in pictures(app).values()}) == 1
    assert "Error c.png Failed c.png is empty." in text(select_row(app, 2))
    assert re.search("Refused d Not analysed .*CT", text(select_row(app, 3)))
    assert "Glioma" not in text(app)
    assert not pictures(app)
    assert len(model.images) == 2


def test_a_model_without_outlines_says_so(model, tmp_path):
    model.outlines = False
    app = visit(volume(tmp_path))
    assert "This model draws no outline" in text(app)
    assert not any(outlined(shown).size for shown in pictures(app).values())


@pytest.mark.parametrize("plane", ["axial", "sagittal"])
def test_a_volume_opens_on_its_lesion_upright_and_in_proportion(model, tmp_path, plane):
    app = visit(volume(tmp_path, plane))
    shown = pictures(app)
    shown[f"{plane.title()} slice"] = shown["Tumour outline"]  # The thick slices come first.
    # The head is 170 mm wide, 200 deep and 164 high. Its larger ball is left, forward and up.
    for name, proportion, centre in [
        ("Axial slice", 200 / 170, (0.4, 0.68)),
        ("Coronal slice", 164 / 170, (0.44, 0.68)),
        ("Sagittal slice", 164 / 200, (0.44, 0.4)),
    ]:
        assert shown[name].shape[0] / shown[name].shape[1] == pytest.approx(proportion, 0.03)
        np.testing.assert_allclose(outlined(shown[name]).mean(axis=0), centre, atol=0.03)
    for name, letters in ("Axial", "ALPR"), ("Coronal", "SLIR"), ("Sagittal", "SPIA"):
        alt = "Scan" if name == plane.title() else f"{name} slice"
        after = markup(app).partition(f'alt="{alt}"')[2]
        assert "".join(re.findall(r'-edge">(.)', after)[:4]) == letters
    assert re.search(r"1 left 1\d\.\d mL 3\d × 3\d mm 2 right", text(app))


def test_scrolling_and_jumping_do_not_run_the_model(model, tmp_path):
    app = visit(volume(tmp_path))
    runs, key = len(model.images), labelled(app.slider, "Axial slice").value
    assert re.search(rf"Slice {key} scores (0\.[89]|1)", text(app))
    assert markup(app).count('title="Slice') == 41
    labelled(app.slider, "Axial slice").set_value(35).run()
    assert "Slice 35 scores 0.00" in text(app)
    assert not outlined(pictures(app)["Tumour outline"]).size
    labelled(app.button, "Lesion 2").click().run()
    assert outlined(pictures(app)["Tumour outline"])[:, 1].max() < 0.5
    labelled(app.button, "Key slice").click().run()
    assert labelled(app.slider, "Axial slice").value == key
    assert len(model.images) == runs


def test_a_folder_is_one_study_whose_series_can_be_changed(model, tmp_path):
    app = visit(*study(tmp_path, HOSTILE), picture(f"{HOSTILE}.png"))
    assert list(select_row(app, 1).dataframe[0].value["Scan"]) == [f"{HOSTILE}.png", "study"]
    assert "(T1 post gad) is contrast T1" in text(app)
    assert "1 left" in text(app)
    assert text(app).count("study/notes.txt It is not") == 1
    app.selectbox[0].select_index(1)
    select_row(app, 1)
    assert f"({HOSTILE}) was asked for" in text(app)
    assert "1 right" in text(app)
    assert "<img src=x" not in markup(app)
    assert not app.markdown
    assert PATIENT_NAME.split("^")[0] not in text(app)


def test_a_stray_file_beside_a_picture_is_listed(model):
    app = visit(picture("folder/a.png"), ("folder/notes.txt", b"Not a scan"))
    assert re.search("folder/a.png Tumour found.*folder/notes.txt It is not", text(app))


def test_a_zip_is_read_like_its_folder(model, tmp_path):
    study(tmp_path)
    app = visit(("s.zip", zip_folder(tmp_path / "study", tmp_path / "s.zip").read_bytes()))
    assert re.search(r"s\.zip Tumour found.*is contrast T1.*1 left", text(app))


def test_visitors_see_only_their_own_scans(model):
    first, second, third = visit(picture("a.png")), visit(picture("a.png", False)), visit()
    assert "Tumour found" in text(first.run())
    assert "No tumour found" in text(second.run())
    assert "a.png" not in text(third.run())


def test_starting_again_lets_go_of_the_uploads(model, monkeypatch):
    app = visit(picture("a.png"))
    monkeypatch.setattr(MemoryUploadedFileManager, "remove_session_files", removed := Mock())
    labelled(app.button, "Start again").click().run()
    assert "Try an example" in text(app)
    assert not app.session_state["workspace"].results
    removed.assert_called_once()


def test_too_much_at_once_is_refused_unread(model, monkeypatch):
    monkeypatch.setattr(intake, "MAX_TOTAL_MB", 0)
    assert "were discarded" in visit(picture("a.png")).error[0].value
    assert not model.images


def test_the_community_cloud_entry_point_warns_that_uploads_leave(model):
    app = visit(script=Path(__file__).parents[2] / "streamlit_app.py")
    assert "Uploads leave your machine" in text(app)
    assert "Scans stay on this machine" not in text(app)


def test_a_missing_model_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv(settings.MODEL_VARIABLE, str(tmp_path / "absent"))
    assert re.search("The model cannot be loaded .*absent", text(visit()))
