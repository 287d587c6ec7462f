"""The real command, in real Chromium."""

import csv
import shutil

import pytest

from scripts.screenshot import browser_page, running_app, settle
from tumorsense.core.wording import DISCLAIMER
from tumorsense.readers.samples import sample_scans
from tumorsense.writers.overlay import encode, grey_view

HOSTILE = "=<img src=x> **b** ![i](x).png"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium")
def test_a_visit_works_on_a_narrow_window_and_stays_on_this_machine(
    analyzer, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    content = encode(grey_view(sample_scans()[1].pixels))
    expected = analyzer.analyze(content)
    files = {"empty.png": b"", HOSTILE: content}
    requests = []
    with running_app() as url, monkeypatch.context() as undone:
        undone.delenv("TMPDIR")  # The folder is to hold the app's files alone.
        with browser_page(390, 1600) as page:
            page.on("request", lambda request: requests.append(request.url))
            page.on(
                "websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1))
            )
            page.goto(url)
            settle(page, ".ts-welcome")
            page.locator("input[type=file]").set_input_files(
                [
                    {"name": name, "mimeType": "image/png", "buffer": data}
                    for name, data in files.items()
                ]
            )
            settle(page, ".ts-answer.ts-error")
            page.locator("canvas").first.wait_for(state="attached")
            page.get_by_test_id("stDataFrame").click(position={"x": 120, "y": 88})
            settle(page, ".ts-frames")

            shown = page.locator("body").inner_text()
            assert f"{HOSTILE}\n\n{expected.headline}" in shown
            assert shown.count(DISCLAIMER) == 1
            assert "Uploads leave your machine" not in shown
            assert page.locator("img[src=x]").count() == 0
            assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
            assert page.get_by_alt_text("Scan", exact=True).evaluate("i => i.naturalWidth") == 512

            with page.expect_download() as download:
                page.get_by_role("button", name="All as CSV").click()
            rows = csv.DictReader(download.value.path().read_text().splitlines())
            assert [(row["path"], row["status"]) for row in rows] == [
                ("empty.png", "error"),
                (f"'{HOSTILE}", expected.status),
            ]
        assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert requests
    assert [each for each in requests if not each.startswith((f"{url}/", "data:", "blob:"))] == []
