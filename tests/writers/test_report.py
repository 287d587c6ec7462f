import io
import re
from dataclasses import replace

import pytest
from PIL import Image

from tests.builders.heads import LEFT_BALL, analyze_balls, head_scan
from tests.builders.programs import program
from tumorsense.core.scan import Choice, Scan, Skipped
from tumorsense.core.study import SeriesRead
from tumorsense.core.wording import DISCLAIMER
from tumorsense.writers.report import case_report

HEAD = head_scan(LEFT_BALL, spacing=(5.0, 2.0, 2.0))
TUMOUR = analyze_balls(HEAD)


def text_of(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


def test_a_study_report_gives_the_answer_measurements_model_and_limits():
    page = case_report(TUMOUR)
    (lesion,) = TUMOUR.lesions
    for expected in (
        "Tumour found, most like meningioma Case report for head · Confident",
        f"Meningioma {TUMOUR.probabilities['meningioma']:.0%}",
        f"left {lesion.volume_ml:.1f} {lesion.longest_mm:.0f} × {lesion.perpendicular_mm:.0f}",
        f"key slice {TUMOUR.study.key_slice}",
        "Model balls@0",
        "A lesion under 5 mm",
        "S L I R Coronal",
    ):
        assert expected in text_of(page)
    assert page.count("data:image/jpeg") == 5


def test_the_report_shows_the_opacity_and_class_that_were_on_screen():
    def pictures(**options):
        return re.findall(
            r'src="(data:image/jpeg[^"]*)" alt="([^"]*)"', case_report(TUMOUR, **options)
        )

    (scan, _), (heatmap, caption), *_ = pictures()
    assert heatmap != scan and caption == "Grad-CAM of meningioma"
    assert pictures(opacity=0)[1][0] == scan
    assert pictures(heatmap_label="glioma")[1][1] == "Grad-CAM of glioma"


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        (HEAD.pixels[18], {}, "no millimetres"),
        (HEAD.pixels, {}, "read as they are stored"),
        (HEAD, {"outlines": False}, "draws no outline"),
        (HEAD, {"blind": lambda image: True}, "No lesion to measure"),
        (HEAD, {"gate": lambda image: -5}, "does not look like a brain MRI"),
        (Scan(HEAD.pixels[0, :1, :1], refusal="This is CT."), {}, "This is CT."),
    ],
)
def test_every_kind_of_result_has_a_self_contained_report(source, options, expected):
    page = case_report(analyze_balls(source, **options))
    assert expected in text_of(page) and "mL" not in text_of(page)
    assert page.count(DISCLAIMER) == 1
    assert not re.search(r'<script|<link|href=|src="(?!data:)', page)


def test_names_stay_text():
    markup = "<img src=x onerror=alert(1)>"
    scan = replace(HEAD, series=Choice(markup, f" {markup}"), skipped=(Skipped(markup, "x"),))
    page = case_report(replace(TUMOUR, scan=scan, exam=replace(TUMOUR.exam, name=markup)))
    assert markup not in page and page.count("&lt;img src=x") == 4


def test_the_fullest_report_prints_on_one_sheet():
    from playwright.sync_api import sync_playwright

    long = "WWWW Word " * 60
    scan = replace(HEAD, series=Choice(long, f" {long}"), skipped=(Skipped(long, long),) * 30)
    regions = analyze_balls(HEAD, regions=True)
    series = (SeriesRead(long, "1", None, None, 0.5, note=long),) * 9
    exam = replace(TUMOUR.exam, name=long, subject=long, study_date="2024-01-02")
    fullest = {"lesions": TUMOUR.lesions * 9, "reason": long, "unedited": TUMOUR}
    page = case_report(replace(regions, scan=scan, exam=exam, series=series, **fullest))
    chromium = program("chromium")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.set_content(page)
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type /Page\b", tab.pdf(format=paper))) == 1


def test_an_analysis_shows_as_a_picture_in_jupyter():
    picture = Image.open(io.BytesIO(TUMOUR._repr_png_()))
    assert (0, 229, 255) in {colour for _, colour in picture.getcolors(picture.width**2)}
