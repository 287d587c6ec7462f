"""From files to Items: which stand alone, which make a study, and which are not scans."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Skipped
from tumorsense.readers import names
from tumorsense.readers.discovery.items import Item, failed
from tumorsense.readers.discovery.walk import zip_members
from tumorsense.readers.files import File, Format, skipped_for, sniff, unrecognised

OnSkip = Callable[[Skipped], None]

_MOST_STRAYS = 200  # Listed in a study's `skipped`. Any more are only counted.


class Grouper:
    """Makes the Items of one run, and keeps their names apart."""

    def __init__(self, on_skip: OnSkip | None) -> None:
        self._on_skip = on_skip
        self._taken: Counter[str] = Counter()
        self._loose: dict[str, list[File]] = defaultdict(list)

    def named(self, file: File) -> Iterator[Item]:
        """Take a file that the user picked. A DICOM file waits for `loose_studies`."""
        try:
            form = _format(file)
            if form == "zip":
                yield from self.within(file.name, zip_members(file))
            elif form == "dicom":
                if (key := _study_key(file)) is None:
                    raise ReadError(f"{file.name} is only an index. Give the folder that holds it.")
                self._loose[key].append(file)
            else:
                yield Item(file.name, "picture" if form == "picture" else "volume", (file,))
        except ReadError as error:
            yield failed(file.name, error)

    def loose_studies(self) -> Iterator[Item]:
        """Yield the studies of the DICOM files that were picked one by one."""
        for files in self._loose.values():
            yield Item(self.study_name(files), "dicom", tuple(files))

    def within(self, root: str, files: Iterable[File | Item], whole: bool = True) -> Iterator[Item]:
        """Take the files of a folder or zip, each folder's together.

        Finding no scan is an error, unless the files are not the `whole` of what it holds.
        """
        empty = True
        for item in _Tree(self, root).items(files):
            empty = False
            yield item
        if empty and whole:
            yield failed(root, f"{root} holds no pictures, volumes or DICOM files to analyse.")

    def study_name(self, files: list[File], name: str | None = None) -> str:
        """Call a study by its one file, or else by `name` or by the folder of its files."""
        if len(files) == 1:
            return files[0].name
        return names.unique(name or _common_folder(files) or files[0].name, self._taken)

    def report(self, skipped: Skipped) -> None:
        """Tell the caller of a file that is passed over."""
        if self._on_skip:
            self._on_skip(skipped)


class _Tree:
    """One folder or zip. Pictures stream through; DICOM waits, as a study can span folders."""

    def __init__(self, grouper: Grouper, root: str) -> None:
        self._grouper, self._root = grouper, root
        self._studies: dict[str, list[File]] = defaultdict(list)
        self._broken: list[Item] = []
        self._strays: list[Skipped] = []
        self._unlisted = 0
        self._in_folder: list[Skipped] = []

    def items(self, files: Iterable[File | Item]) -> Iterator[Item]:
        for _, neighbours in groupby(files, lambda file: os.path.split(file.name)[0]):
            volumes: list[File] = []
            self._in_folder = []
            for file in neighbours:
                yield from [file] if isinstance(file, Item) else self._sort(file, volumes)
            yield from self._volume_items(volumes)
        yield from self._dicom_items()

    def _sort(self, file: File, volumes: list[File]) -> Iterator[Item]:
        form = None
        try:
            form = _format(file)
            if form == "picture":
                yield Item(file.name, "picture", (file,))
            elif form == "dicom":
                if (key := _study_key(file)) is not None:
                    self._studies[key].append(file)
            elif form != "zip":
                volumes.append(file)
            elif not file.name.lower().endswith(".zip"):  # Office files and the like are zips.
                self._pass_over(file, "It is not a scan.")
            elif file.member:
                raise ReadError(f"{file.name} is a zip inside a zip. Unzip the outer one first.")
            else:
                yield from self._zip_items(file)
        except ReadError as error:
            if form == "dicom" or file.name.lower().endswith(".dcm"):
                self._broken.append(failed(file.name, error))
            elif names.claims_to_be_scan(file.name):
                yield failed(file.name, error)
            else:
                self._pass_over(file, skipped_for(file.name, error).why)

    def _zip_items(self, file: File) -> Iterator[Item]:
        empty = True
        for item in _Tree(self._grouper, file.name).items(zip_members(file)):
            empty = False
            yield item
        if empty:
            self._pass_over(file, "It holds no scans.")

    def _volume_items(self, volumes: list[File]) -> Iterator[Item]:
        cases: dict[str, list[File]] = defaultdict(list)
        labels: dict[str, list[Skipped]] = defaultdict(list)
        for file in volumes:
            case = names.split_role(file.name)[0]
            if names.is_label_map(file.name):
                labels[case].append(self._pass_over(file, "It is a label map."))
            else:
                cases[case].append(file)
        alone = len(cases) == 1
        for case, scans in cases.items():
            name = self._grouper.study_name(scans, None if alone else f"{_common_start(scans)}*")
            skipped = self._in_folder if alone else labels[case]
            yield Item(name, "volume", tuple(scans), tuple(skipped))

    def _dicom_items(self) -> Iterator[Item]:
        # A damaged file among a study's own is one of its slices; elsewhere it is an error.
        homes = {os.path.split(file.name)[0] for files in self._studies.values() for file in files}
        for item in self._broken:
            if os.path.split(item.name)[0] in homes:
                self._strays.append(skipped_for(item.name, ReadError(item.error)))
            else:
                yield item
        alone = len(self._studies) == 1
        listed: set[Skipped] = set()
        for files in self._studies.values():
            inside = "" if alone else _common_folder(files)
            skipped = [stray for stray in self._strays if _is_under(stray.what, inside)]
            listed.update(skipped)
            if self._unlisted and alone:
                skipped.append(Skipped(f"{self._unlisted:,} more files", "They are not scans."))
            name = self._grouper.study_name(files, self._root if alone else None)
            yield Item(name, "dicom", tuple(files), tuple(skipped))
        # Only a study can hide its patient's name in a path, so what it lists is left to it.
        for stray in self._strays:
            if stray not in listed:
                self._grouper.report(stray)

    def _pass_over(self, file: File, why: str) -> Skipped:
        skipped = Skipped(file.name, why)
        if len(self._in_folder) < _MOST_STRAYS:
            self._in_folder.append(skipped)
        if len(self._strays) < _MOST_STRAYS:
            self._strays.append(skipped)
        else:
            self._unlisted += 1
            self._grouper.report(skipped)
        return skipped


def _format(file: File) -> Format:
    head = file.head()
    if form := sniff(head):
        return form
    raise unrecognised(file.name, head)


def _study_key(file: File) -> str | None:
    from tumorsense.readers.dicom.headers import study_key

    return study_key(file)


def _common_folder(files: list[File]) -> str:
    return os.path.split(_common_start(files))[0]


def _common_start(files: list[File]) -> str:
    return os.path.commonprefix([file.name for file in files])  # noqa: RUF071 (text, not a path)


def _is_under(name: str, folder: str) -> bool:
    return not folder or name.startswith((f"{folder}/", f"{folder}{os.sep}"))
