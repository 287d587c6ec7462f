"""Using the app's page in Chromium, and reading what it draws."""

import base64
import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from scripts.screenshot import new_page, settle

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium")


@contextmanager
def visit(browser, url, **options):
    """Give a new visitor's page. It must raise no error, and ask nothing of another host."""
    page, asked, errors = new_page(browser, **options), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url.replace("ws", "http", 1)))
    page.on("pageerror", errors.append)
    try:
        page.goto(url)
        settle(page, ".ts-welcome")
        yield Reader(page, asked)
    finally:
        page.close()
    assert errors == []
    assert asked
    assert [each for each in asked if not each.startswith((f"{url}/", "data:", "blob:"))] == []


class Reader:
    """A person at the page. Each action waits until the page is still.

    A `view` is a tile's name or number, and a place in it runs from (0, 0) at its top left to
    (1, 1).
    """

    def __init__(self, page, asked):
        self.page, self.asked = page, asked

    def add(self, files, shows=".ts-tile"):
        """Choose files from their paths, or from bytes by name."""
        if isinstance(files, dict):
            files = [{"name": n, "mimeType": "image/png", "buffer": b} for n, b in files.items()]
        self.page.locator("input[type=file]").first.set_input_files(files)
        settle(self.page, shows)

    def add_folder(self, folder):
        self.page.locator("input[webkitdirectory]").set_input_files(folder)
        settle(self.page)

    def click(self, name, role="button", exact=False):
        self.page.get_by_role(role, name=name, exact=exact).first.click()
        settle(self.page, ".ts-room")

    def choose(self, name, **option):
        self.page.get_by_label(name, exact=True).select_option(**option)
        settle(self.page, ".ts-room")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        settle(self.page, ".ts-room")

    def text(self, selector):
        return " ".join(" ".join(self.page.locator(selector).all_inner_texts()).split())

    def names(self):
        return self.page.locator(".ts-list .ts-name").all_inner_texts()

    def open_name(self):
        """The open scan, which the list and the answer must agree on."""
        name = self.page.locator("[aria-current=true] .ts-name").inner_text()
        assert self.page.locator(".ts-answer bdi").inner_text() == name
        return name

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name, exact=True).click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def tile(self, view):
        if isinstance(view, int):
            return self.page.locator(".ts-tile").nth(view)
        return self.page.locator(f".ts-tile[data-view='{view}']")

    def point_at(self, view, place=(0.5, 0.5)):
        self.tile(view).scroll_into_view_if_needed()
        box = self.tile(view).bounding_box()
        self.page.mouse.move(
            box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"]
        )

    def drag(self, view, start, end, button="left"):
        self.point_at(view, start)
        self.page.mouse.down(button=button)
        self.point_at(view, end)
        self.page.mouse.up(button=button)
        settle(self.page)

    def pixels(self, view):
        """Return a tile's RGB values, without what the page writes over them."""
        url, (left, top, width, height) = self.tile(view).evaluate(
            """(tile) => [tile.parentNode.querySelector("canvas").toDataURL(),
                [tile.offsetLeft, tile.offsetTop, tile.offsetWidth, tile.offsetHeight]]"""
        )
        image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")
        return np.asarray(image)[top : top + height, left : left + width].astype(int)

    def outline(self, view):
        """Return the places (x, y) of the outline's pixels."""
        pixels = self.pixels(view)
        return (np.argwhere((pixels == (0, 229, 255)).all(axis=2)) / pixels.shape[:2])[:, ::-1]

    def coloured(self, view):
        """Count the pixels that are not grey."""
        return int((np.ptp(self.pixels(view), axis=2) > 8).sum())

    def edges(self, view):
        return "".join(self.tile(view).locator(".ts-edge").all_inner_texts())
