"""The real command in real Chromium, on drawn heads whose sizes and sides are known."""

import csv
import json
import re

import numpy as np
import pytest

from scripts.screenshot import chromium, running_app, settle
from tests.builders.browser import needs_chromium, visit
from tests.builders.heads import LEFT_BALL, RIGHT_BALL, head_scan
from tests.builders.uploads import SPACING, picture, series, study, volume, write
from tumorsense.core.scan import Scan
from tumorsense.core.wording import DISCLAIMER

pytestmark = needs_chromium

HOSTILE = "=<img src=x> **b** ![i](x).png"
NO_WEBGL = """() => {
  const real = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
    return kind === "webgl2" ? null : real.call(this, kind, ...rest);
  };
}"""
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture(scope="module")
def url(ball_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    with running_app("--model", ball_model, TMPDIR=str(folder)) as url:
        yield url
    assert not [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def reader(browser, url):
    with visit(browser, url) as reader:
        yield reader


def slice_of(reader, view):
    return int(re.search(r"\d+", reader.tile(view).locator(".ts-title").inner_text())[0])


def lesions(reader):
    return reader.page.locator(".ts-measurements li").count()


def test_a_volume_is_hung_as_radiologists_do_and_moves_without_the_server(reader):
    reader.add({"head.nii.gz": volume(LEFT_BALL, RIGHT_BALL, plane="sagittal")})
    before = len(reader.asked)
    # The larger ball is on the patient's left, forward and up.
    for view, letters, signs in (
        ("Axial", "ALPR", [1, -1]),
        ("Coronal", "SLIR", [1, -1]),
        ("Sagittal", "SPIA", [-1, -1]),
    ):
        assert reader.edges(view) == letters
        assert np.sign(reader.outline(view).mean(axis=0) - 0.5).tolist() == signs
    head = reader.pixels("3D")
    assert reader.coloured("3D") > 200
    reader.drag("3D", (0.3, 0.5), (0.5, 0.5))
    assert not np.array_equal(reader.pixels("3D"), head)

    reader.click("Lesion 2")
    assert reader.outline("Axial")[:, 0].max() < 0.5
    reader.drag("Axial", (0.5, 0.5), (0.5, 0.5))
    assert slice_of(reader, "Sagittal") in (20, 21)
    reader.press("l", "2")
    assert reader.page.locator(".ts-tile").count() == 1
    key = slice_of(reader, "Axial")
    reader.point_at("Axial")
    reader.page.mouse.wheel(0, 100)
    reader.press("PageDown", "ArrowUp", "ArrowUp")
    assert abs(slice_of(reader, "Axial") - key) == 9
    assert reader.page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0

    reader.press("l")
    plain, ring = reader.pixels("Axial"), reader.outline("Axial")
    (top, bottom), middle = np.percentile(ring[:, 1], [0, 100]), ring[:, 0].mean()
    reader.press("r")
    reader.drag("Axial", (middle, top), (middle, bottom))
    length, unit = reader.page.locator(".ts-ruler text").text_content().split()
    assert (float(length), unit) == (pytest.approx(32, abs=3), "mm")
    reader.press("+", "+", "m")
    zoomed = reader.outline("Axial")
    assert np.ptp(zoomed[:, 0]) / np.ptp(ring[:, 0]) == pytest.approx(1.25**2, rel=0.03)
    reader.drag("Axial", (0.5, 0.5), (0.4, 0.6))
    shift = reader.outline("Axial").mean(axis=0) - zoomed.mean(axis=0)
    np.testing.assert_allclose(shift, (-0.1, 0.1), atol=0.01)
    bright = reader.pixels("Axial").mean()
    reader.drag("Axial", (0.5, 0.4), (0.5, 0.6), "right")
    assert reader.pixels("Axial").mean() < 0.8 * bright
    reader.press("0")
    np.testing.assert_array_equal(reader.pixels("Axial"), plain)

    reader.click("Outline", "checkbox")
    assert (len(reader.outline("Axial")), reader.coloured("Axial") > 0) == (0, True)
    reader.click("Regions", "checkbox")
    assert reader.coloured("Axial") == 0
    reader.click("Grad-CAM: Meningioma", "checkbox")
    assert reader.coloured("Axial") > 0
    reader.press("f")
    assert reader.tile("Axial").bounding_box()["width"] > 1300
    assert [each for each in reader.asked[before:] if "/cases/" in each] == []

    reader.press("Escape")
    reader.click("Glioma")
    assert "Grad-CAM: Glioma" in reader.text(".ts-viewer")


def test_corrections_are_measured_undone_downloaded_and_kept_over_a_reload(reader, browser, url):
    reader.add({"head.nii.gz": volume(LEFT_BALL, RIGHT_BALL)})
    reader.press("2")
    sizes, ring = reader.text(".ts-measurements"), reader.outline("Axial")
    reader.press("p")
    reader.drag("Axial", (0.35, 0.3), (0.45, 0.3))
    assert lesions(reader) == 3
    painted = reader.outline("Axial")
    np.testing.assert_allclose(painted[painted[:, 0] < 0.5].mean(axis=0), (0.4, 0.3), atol=0.01)
    assert "You edited the outline" in reader.text(".ts-answer")
    reader.press("e")
    reader.drag("Axial", ring.mean(axis=0), ring.mean(axis=0))
    assert len(reader.outline("Axial")) > len(painted)
    reader.press("Control+z", "Control+z")
    assert reader.text(".ts-measurements") == sizes
    assert "Confident" in reader.text(".ts-answer")
    reader.press("Control+Shift+z")
    reader.click("Dismiss lesion 1")
    assert reader.outline("Axial")[:, 0].max() < 0.5
    reader.click("Undo")
    assert lesions(reader) == 3
    reader.click("Dismiss lesion 2")
    reader.choose("Label", value="glioma")

    reader.page.reload()
    settle(reader.page)
    assert "Reviewed: glioma" in reader.text(".ts-answer")
    record = json.loads(reader.download("JSON")[1])
    assert (record["label"], record["model_answer"]["label"]) == ("glioma", "meningioma")
    assert len(record["lesions"]) == lesions(reader) == 2
    assert reader.download("Reviewed set")[0] == "reviewed.zip"
    with visit(browser, url) as stranger:
        assert stranger.names() == []

    reader.click("Remove head.nii.gz")
    reader.click("Cancel")
    reader.click("Discard")
    reader.page.get_by_role("dialog").get_by_role("button", name="Discard").click()
    reader.page.get_by_text("Tumour found, most like").last.wait_for()
    settle(reader.page, ".ts-answer[data-status=ok]")
    assert reader.text(".ts-measurements") == sizes


def test_another_series_and_another_date_open_at_the_same_place(reader, tmp_path):
    write(tmp_path, study("later", StudyDate="20240601"))
    reader.add_folder(tmp_path / "later")
    reader.press("2")
    answer, ring = reader.text(".ts-answer"), reader.outline("Axial")
    assert "2024-06-01" in reader.text(".ts-list")
    first = reader.pixels("Axial")
    reader.click("FLAIR")
    assert not np.array_equal(reader.pixels("Axial"), first)
    np.testing.assert_allclose(reader.outline("Axial").mean(axis=0), ring.mean(axis=0), atol=0.01)
    assert reader.text(".ts-answer") == answer
    reader.press("p")
    reader.drag("Axial", (0.4, 0.3), (0.4, 0.3))
    assert lesions(reader) == 3
    reader.press("Control+z")
    reader.click("Analyse it alone")
    assert "not the study's answer" in reader.text(".ts-answer")
    reader.press("k")
    assert reader.text(".ts-answer") == answer

    before = head_scan((LEFT_BALL[0], 12), RIGHT_BALL, spacing=SPACING)
    before.affine[:3, 3] += [10, -8, 6]
    moved = Scan(before.pixels, affine=before.affine)
    write(tmp_path, series("earlier", moved, StudyInstanceUID="1.2.3"))
    reader.add_folder(tmp_path / "earlier")
    reader.choose("Compare with", label="earlier · 2024-01-02")
    assert re.search("Before: 2024-01-02.*After: 2024-06-01", reader.text(".ts-tile"))
    assert re.search(r"Grown, left .* \(\+[\d.]+%\)", reader.text(".ts-change"))
    small, large = reader.outline(0), reader.outline(1)
    np.testing.assert_allclose(small.mean(axis=0), large.mean(axis=0), atol=0.015)
    assert np.ptp(small[:, 0]) < np.ptp(large[:, 0])


def test_the_work_list_keeps_its_place(reader):
    files = {"a.png": picture(), "b.png": picture(False), "c.png": picture(bright=720)}
    reader.add(files)
    np.testing.assert_array_less([0.5, 0], reader.outline(0).min(axis=0))
    assert reader.outline(0)[:, 1].max() < 0.55
    assert reader.edges(0) == ""  # A picture has no left or right.
    reader.click("a.png")
    reader.click("b.png")
    reader.add({"d.png": b"", HOSTILE: picture()})
    assert (reader.open_name(), reader.names()[:3]) == ("b.png", [*files])
    assert reader.page.locator("img[src=x]").count() == 0

    reader.page.locator("[aria-current=true] .ts-row").focus()
    reader.press("ArrowUp")
    assert reader.open_name() == "a.png"
    reader.press("n")
    assert reader.open_name() == "c.png"
    reader.press("a", "n")
    assert "d.png is empty" in reader.text(".ts-answer")
    reader.choose("Filter by label", value="no_tumor")
    assert reader.names() == ["b.png", "d.png"]
    reader.choose("Filter by label", value="")
    reader.choose("Filter by status", value="reviewed")
    assert reader.names() == ["c.png", "d.png"]
    reader.choose("Filter by status", value="")
    reader.click("b.png")
    reader.click("Remove a.png")
    assert (reader.open_name(), len(reader.names())) == ("b.png", 4)

    with reader.page.expect_download() as download:  # The next scan opens while it is made.
        reader.page.evaluate("""() => {
            document.querySelector(".ts-findings .ts-small button").click();
            document.querySelectorAll(".ts-list .ts-row")[1].click();
        }""")
    assert download.value.suggested_filename == "b_png.report.html"
    assert b"No tumour found" in download.value.path().read_bytes()
    settle(reader.page)
    report = reader.download("Report")
    reader.page.get_by_label("Grad-CAM opacity").fill("20")
    assert reader.download("Report") != report

    names = reader.names()
    reader.page.reload()
    settle(reader.page)
    assert (reader.names(), reader.open_name()) == (names, "c.png")
    rows = csv.DictReader(reader.download("All as CSV")[1].decode().splitlines())
    assert [row["path"].removeprefix("'") for row in rows] == names
    reader.click("Remove all")
    assert reader.names() == names
    reader.page.get_by_role("dialog").get_by_role("button", name="Remove all").click()
    reader.page.get_by_role("button", name="Analyse this example").last.click()
    settle(reader.page)
    assert reader.names() == ["Sample head MRI with a synthetic lesion"]

    reader.page.evaluate(DROP, ["drawing.nii.gz", list(volume(LEFT_BALL, grain=False))])
    reader.click("drawing.nii.gz")
    assert "Refused" in reader.text(".ts-answer")
    assert reader.pixels("Coronal").std() > 20


def test_a_dark_phone_without_webgl_still_reads_every_answer(browser, url):
    with visit(browser, url, width=390, height=844, color_scheme="dark") as reader:
        page = reader.page
        page.evaluate(NO_WEBGL)
        long = f"{'a_very_long_name_' * 5}.png"
        reader.add({long: picture(bright=720), "b.png": b"Not a picture"}, ".ts-notice img")
        assert "no WebGL 2" in reader.text(".ts-notice")
        assert page.locator(".ts-notice img").evaluate("image => image.naturalWidth") > 800
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
        overflowing = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).length"
        assert page.locator(".ts-rows, .ts-row, .ts-answer").evaluate_all(overflowing) == 0
        assert reader.text("body").count(DISCLAIMER) == 1
        assert "Uploads leave your machine" not in reader.text("body")
        for selector, colour in (".stApp", "backgroundColor"), (".ts-answer h2", "color"):
            rgb = page.locator(selector).evaluate(f"each => getComputedStyle(each).{colour}")
            assert (int(re.search(r"\d+", rgb)[0]) > 128) == (colour == "color")


def test_real_studies_open_with_the_bundled_model(browser, data):
    volumes = data / "volumes"
    case = [
        volumes / f"brats/Brats18_CBICA_AOP_1_{s}.nii.gz" for s in ("t1", "t1ce", "t2", "flair")
    ]
    with running_app() as url, visit(browser, url) as reader:
        reader.add(case)
        assert len(reader.names()) == 1
        assert reader.page.get_by_role("group", name="Series").get_by_role("button").count() == 4
        assert all(len(reader.outline(view)) for view in ("Axial", "Coronal", "Sagittal"))
        side = "left" if reader.outline("Axial")[:, 0].mean() > 0.5 else "right"
        assert f"Lesion 1 {side}" in reader.text(".ts-measurements")
        reader.press("2")
        answer, count = reader.text(".ts-answer"), lesions(reader)
        reader.press("s")
        assert reader.text(".ts-answer") == answer
        reader.click("Dismiss lesion 1")
        assert len(json.loads(reader.download("JSON")[1])["lesions"]) == count - 1

        reader.add([volumes / "philips_t1_dicom.zip"])
        reader.press("j")
        assert (reader.open_name(), reader.edges("Sagittal")) == ("philips_t1_dicom.zip", "SPIA")
        assert reader.pixels("Sagittal").std() > 20
        assert reader.download("Report")[0][:12] in reader.text(".ts-answer")
