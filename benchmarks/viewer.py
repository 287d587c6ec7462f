"""The app in Chromium: how soon a result is on screen, and how fast it then moves."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.baselines import Baselines
from benchmarks.inputs import Inputs
from benchmarks.measure import Line, Target, scales, timed
from scripts.screenshot import chromium, new_page, running_app, settle

_STEPS = 60

# Reading a pixel waits for the GPU, so each time includes the drawing itself.
_HELPERS = """() => {
  window.frame = () => new Promise(requestAnimationFrame);
  window.until = async (selector) => { while (!document.querySelector(selector)) await frame(); };
  window.drawn = () => {
    const gl = document.querySelector(".ts-stage canvas").getContext("webgl2");
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
    return performance.now() / 1000;
  };
}"""
_RESULT_TO_SCREEN = """() => {
  window.resultToScreen = (async () => {
    await until(".ts-answer:not([data-status=waiting])");
    const start = performance.now() / 1000;
    await until(".ts-tile");
    return drawn() - start;
  })();
}"""
_STEPPING = """async (steps) => {
  const start = drawn();
  for (let step = 0; step < steps; step++) {
    const key = step % 20 < 10 ? "ArrowUp" : "ArrowDown";
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await frame();
    drawn();
  }
  return drawn() - start;
}"""
_OPENING = """async (place) => {
  const start = drawn();
  document.querySelectorAll(".ts-list .ts-row")[place].click();
  await frame();
  await until(".ts-tile");
  return drawn() - start;
}"""


def app(inputs: Inputs, base: Baselines) -> Iterator[Line]:
    few, many = (2, 4) if inputs.quick else (10, 200)
    with running_app() as url, chromium() as browser:
        page = new_page(browser)
        page.goto(url)
        page.evaluate(_HELPERS)
        _upload(page, inputs.pictures(1))  # The first scan compiles the shaders.
        yield Line("App", "a picture, from upload to drawn", _upload(page, inputs.pictures(1)))
        for volume in [each for each in inputs.volumes if each.path.is_file()][:2]:
            yield Line("App", f"{volume.title}, from upload to drawn", _upload(page, [volume.path]))
            seconds = page.evaluate("resultToScreen")
            soon = Target("within {} s", 2, seconds)
            yield Line("App", f"{volume.title}, from result to screen", seconds, targets=(soon,))
        for key, layout in ("1", "three planes"), ("2", "one plane"):
            page.keyboard.press(key)
            settle(page)
            seconds = page.evaluate(_STEPPING, _STEPS)
            smooth = Target("{} frames a second", 30, _STEPS / seconds, is_floor=True)
            yield Line("App", f"{_STEPS} steps, {layout}", seconds, _STEPS, targets=(smooth,))

        small = Line("App", f"{few} pictures", _upload(page, _copies(inputs, few)), few)
        yield small
        seconds = _upload(page, _copies(inputs, many))
        yield Line("App", f"{many} pictures", seconds, many, None, (scales(small, seconds, many),))
        seconds = median(page.evaluate(_OPENING, place) for place in range(1, many, 1 + many // 10))
        quick = Target("within {} s", 0.3, seconds)
        yield Line("App", f"opening one of {many} pictures", seconds, targets=(quick,))


def _copies(inputs: Inputs, count: int) -> list[Path]:
    """The same file twice would be one row."""
    return sorted(inputs.picture_folder(count).iterdir())


def _upload(page: Page, paths: Sequence[Path]) -> float:
    """Empty the list, and return the seconds from choosing the files to seeing all results."""
    if page.locator(".ts-list").count():
        page.get_by_role("button", name="Remove all").first.click()
        page.get_by_role("dialog").get_by_role("button", name="Remove all").click()
    settle(page, ".ts-welcome")
    page.evaluate(_RESULT_TO_SCREEN)

    def upload() -> None:
        page.locator("input[type=file]").first.set_input_files(paths)
        settle(page)

    return timed(upload)
