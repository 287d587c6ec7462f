"""From a table's cell to the file that it means, wherever the table was written."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from tumorsense.core.errors import DataError

_RAW_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")  # How our tables spell a name that is not UTF-8.


class Locator:
    """Finds the files of one table, relative to its folder."""

    def __init__(self, folder: Path, cells: Iterable[str]) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._foreign_parts = 0
        foreign = [path for cell in cells if (path := PureWindowsPath(cell.strip())).drive]
        if foreign:
            # The table's folder stands in for one of the folders that all these paths share.
            shared = os.path.commonprefix([path.parent.parts for path in foreign])  # noqa: RUF071
            self._foreign_parts = max(
                range(1, len(shared) + 1),
                key=lambda count: sum(bool(self._follow(p.parts[count:])) for p in foreign[:20]),
                default=0,
            )

    def find(self, cell: str) -> Path:
        """Return the file or folder, or raise DataError."""
        if os.path.exists(path := self._folder / cell):  # noqa: PTH110 (Path raises on long names)
            return path
        text = _RAW_BYTE.sub(lambda byte: chr(int(byte[1], 16)), cell).strip().strip('"')
        windows = PureWindowsPath(text)
        if found := self._follow(windows.parts[self._foreign_parts if windows.drive else 0 :]):
            return found
        where = "" if windows.anchor else f" in {self._folder.absolute()}"
        raise DataError(f"{text} does not exist{where}.")

    def _follow(self, parts: tuple[str, ...]) -> Path | None:
        """Follow a path as Windows and macOS do, ignoring case and how accents are composed."""
        path = self._folder
        for part in parts:
            part = part.replace("\\", "/")
            if not os.path.exists(path / part):  # noqa: PTH110
                names = self._listing(path).get(_folded(part), [])
                if len(names) != 1:
                    return None
                part = names[0]
            path /= part
        return path if parts else None

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in folder.glob("*"):
                listing.setdefault(_folded(path.name), []).append(path.name)
        return self._listings[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
