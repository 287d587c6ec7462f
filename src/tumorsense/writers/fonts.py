"""Fonts for text that is drawn into pictures, in whatever script a file is named."""

from functools import cache, lru_cache
from importlib.metadata import distribution
from itertools import groupby

from PIL import ImageFont

_BUNDLED = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
_SURELY_BUNDLED = frozenset(map(chr, range(32, 127))) | frozenset("·…×–")


def text_runs(text: str, size: int) -> list[tuple[str, ImageFont.FreeTypeFont]]:
    """Split a line into runs, each with a font that has its characters.

    A run that no font on this machine has becomes an ellipsis, and never a row of boxes.
    """
    runs = groupby(text, _font_file)
    return [("".join(run) if path else "…", font(size, path)) for path, run in runs]


@cache
def font(size: int, path: str | None = None) -> ImageFont.FreeTypeFont:
    """Return a font, by default the one that comes with Matplotlib."""
    return ImageFont.truetype(path or _bundled(), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _bundled() -> str:
    # Found without importing Matplotlib, which would double the time to a first result.
    return str(distribution("matplotlib").locate_file(_BUNDLED))


@lru_cache(maxsize=4096)
def _font_file(character: str) -> str | None:
    if not character.isprintable():
        return None
    if character in _SURELY_BUNDLED or ord(character) in _characters(_bundled()):
        return _bundled()
    return next((path for path in _system_fonts() if ord(character) in _characters(path)), None)


@cache
def _system_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    # The Last Resort font has every character, each as a box.
    paths = (path for path in findSystemFonts() if "lastresort" not in path.lower())
    return sorted(paths, key=lambda path: ("regular" not in path.lower(), path))


@cache
def _characters(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        face = FT2Font(path)
    except OSError, RuntimeError:
        return frozenset()
    return frozenset(face.get_charmap() if face.scalable else ())
