import csv

import pytest

from tests.builders.heads import LEFT_BALL, RIGHT_BALL, analyze_balls, head_scan
from tests.builders.programs import program
from tumorsense.readers.discovery.items import failed
from tumorsense.writers.cohort import write_cohort
from tumorsense.writers.files import result_files
from tumorsense.writers.folder import save_files
from tumorsense.writers.records import analysis_record, error_record, parse_record

MARKUP = "=<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def analysis():
    return analyze_balls(head_scan(LEFT_BALL, RIGHT_BALL, spacing=(5.0, 2.0, 2.0)))


def test_each_lesion_has_a_row_and_no_file_holds_a_path(analysis, tmp_path):
    record = analysis_record(analysis) | {"path": "Okonkwo", "name": MARKUP, "subject": "01"}
    released = parse_record('{"path": "Okonkwo", "status": "ok", "model": "m"}')
    broken = [failed(name, f"{name} ends early.") for name in ("Okonkwo.zip", "b.png")]
    errors = [error_record(item.name, item.error, "m", item) for item in broken]
    page = write_cohort(tmp_path, [record, released, *errors])
    with (tmp_path / "lesions.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["lesion"], row["side"]) for row in rows] == [("1", "left"), ("2", "right")]
    assert (rows[0]["name"], rows[0]["subject"]) == (f"'{MARKUP}", "01")
    assert float(rows[0]["centre_left_mm"]) == pytest.approx(120, abs=1)
    assert f'"muted">{record["region"]}<' in page.read_text()
    assert MARKUP not in page.read_text() and "b.png ends early" in page.read_text()
    assert not any("Okonkwo" in path.read_text() for path in tmp_path.iterdir())


def test_our_own_files_are_rewritten_and_the_users_are_kept(analysis, tmp_path):
    record = analysis_record(analysis)
    write_cohort(tmp_path, [record])
    assert "2 results" in write_cohort(tmp_path, [record] * 2).read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.html", "lesions.csv"]
    (tmp_path / "lesions.csv").write_text("mine")
    assert (
        write_cohort(tmp_path, [record]) == write_cohort(tmp_path, []) == tmp_path / "index.2.html"
    )
    assert (tmp_path / "lesions.csv").read_text() == "mine"


def test_the_page_lists_doubts_first_sorts_and_loads_only_the_pictures_in_view(analysis, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    saved = save_files(result_files(analysis), analysis.exam, tmp_path)
    record = analysis_record(analysis)
    records = [
        record
        | {"name": f"s{n}", "volumes_ml": {"total": n / 2}, "outputs": {"figure": f"{n}.png"}}
        for n in range(1500)
    ]
    records[1400] |= {"status": "uncertain", "outputs": saved}
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(write_cohort(tmp_path, records).as_uri())
        first = "document.querySelector('tbody tr')"
        assert tab.evaluate(f"{first}.cells[1].textContent") == "s1400"
        assert tab.evaluate(f"{first}.querySelector('img').decode().then(() => true)")
        assert tab.evaluate(f"{first}.querySelector('bdi a').href").endswith("_report.html")
        assert len(requests) < 200 and all(url.startswith("file:") for url in requests)
        for expected in ("s0", "s1499"):
            tab.evaluate("document.querySelectorAll('th')[6].firstChild.click()")
            assert tab.evaluate(f"{first}.cells[1].textContent") == expected
        tab.fill("input", "s1234")
        assert tab.locator("tbody tr:not([hidden]) bdi").all_inner_texts() == ["s1234"]
