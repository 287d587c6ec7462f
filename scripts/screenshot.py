"""Write the README's picture, docs/app.png, from the demo samples: python scripts/screenshot.py

It needs the dev extra, and `chromium` on the PATH.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "app.png"
PATIENCE_MS = 180_000

_FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU.
]
_SETTLED = """async () => {
  await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
  while (document.querySelector(".ts-progress:not([hidden]), [aria-busy=true]"))
    await new Promise((later) => setTimeout(later, 50));
}"""


@contextmanager
def running_app(*options: str | Path, **environment: str) -> Iterator[str]:
    """Run `tumorsense app` on a free loopback port, and give its URL once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    command = [Path(sys.executable).with_name("tumorsense"), "app", "--port", str(address[1])]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment
    with subprocess.Popen([*command, *options], env=environment) as app:
        try:
            while not _answers(address):
                if app.poll() is not None:
                    raise RuntimeError("The app did not start.")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{address[1]}"
        finally:
            app.terminate()


@contextmanager
def chromium() -> Iterator[Browser]:
    """Give the system's Chromium, which can reach nothing but loopback."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_FLAGS, timeout=PATIENCE_MS
        )
        yield browser
        browser.close()


def new_page(browser: Browser, width: int = 1366, height: int = 768, **options: Any) -> Page:
    """Return a page that shares no storage with any other."""
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.set_default_timeout(PATIENCE_MS)
    return page


def settle(page: Page, selector: str = ".ts-tile") -> None:
    """Wait until an element is there, and nothing is being sent, analysed, saved or drawn."""
    page.locator(selector).first.wait_for()
    page.evaluate(_SETTLED)


def _answers(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


if __name__ == "__main__":
    with running_app() as url, chromium() as browser:
        page = new_page(browser, color_scheme="dark")
        page.goto(url)
        page.get_by_role("button", name="Analyse this example").last.click()
        settle(page)
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE)
    print(f"Wrote {PICTURE}")
