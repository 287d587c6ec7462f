"""From files to Items: which stand alone, which make a study, and which are not scans."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Skipped
from tumorsense.readers import names
from tumorsense.readers.dicom.key import StudyKey
from tumorsense.readers.discovery import cases
from tumorsense.readers.discovery.items import Item, failed
from tumorsense.readers.discovery.leftovers import (
    DICOM_FILE,
    Leftovers,
    Nearby,
    common_folder,
    folder_of,
)
from tumorsense.readers.discovery.studies import DicomStudies, Study
from tumorsense.readers.discovery.walk import zip_members
from tumorsense.readers.files import File, Format, skipped_for, sniff, unrecognised

OnSkip = Callable[[Skipped], None]

_VOLUMES = ("nifti", "nrrd", "mha")
_ZIP = "The file"
_IN_TRANSIT = "It is a hidden temporary file, so the study may still be being copied."


class Grouper:
    """Makes the Items of one run, in the order of their files.

    A study can go on in any later folder or zip, so it waits for `finish`, with all that follows.

    Args:
        on_skip: Told of the files that are passed over, unless a DICOM study counts them.
        strict: Whether a file that is picked by itself and is not a scan is an error.
    """

    def __init__(self, on_skip: OnSkip | None, strict: bool = True) -> None:
        self.on_skip = on_skip or (lambda skipped: None)
        self.dicom = DicomStudies()
        self.waiting: dict[Item | Study, None] = {}
        self.unclaimed: list[Skipped] = []
        self.in_transit: list[tuple[StudyKey, File]] = []
        self._loose = _Tree(self, None, strict)

    def named(self, file: File) -> Iterator[Item]:
        """Take a file that the user picked."""
        try:
            members = zip_members(file) if _is_archive(file, self._loose.strict) else None
        except ReadError as error:
            self.unclaimed.append(skipped_for(file.name, error))
            return self.in_turn([failed(file.name, _anonymous(file, error, _ZIP))])
        if members is None:
            return self.in_turn(self._loose.take(file))
        return self.within(file.name, members)

    def within(self, root: str, files: Iterable[File | Item], whole: bool = True) -> Iterator[Item]:
        """Take the files of a folder or zip.

        Finding no scan is an error, unless the files are not the `whole` of what it holds.
        """
        tree = _Tree(self, root)
        for file in files:
            yield from self.in_turn(tree.take(file))
        yield from self.in_turn(tree.close())
        if whole and not tree.found:
            why = f"{root} holds no pictures, volumes or DICOM files to analyse."
            yield from self.in_turn([failed(root, why)])

    def finish(self) -> Iterator[Item]:
        """Yield all that has waited."""
        yield from self.in_turn(self._loose.close())
        # A study's folders and zips may each have been named by itself, in any order.
        for key, file in self.in_transit:
            if study := self.dicom.find(key, file):
                study.unread.append(Skipped(file.name, _IN_TRANSIT))
        if self.unclaimed:
            studies = (one for one in self.waiting if isinstance(one, Study) and one.is_dicom)
            Nearby({study: study.files for study in studies}).blame(self.unclaimed)
        taken: Counter[str] = Counter()
        for one in self.waiting:
            if isinstance(one, Item):
                yield one
            elif one.files[1:]:
                yield one.item(names.unique(one.name or one.files[0].name, taken))
            elif one.files:
                yield one.item(one.files[0].name)
        self.waiting.clear()

    def in_turn(self, found: Iterable[Item | Study]) -> Iterator[Item]:
        """Yield what need not wait."""
        for one in found:
            if isinstance(one, Item) and not self.waiting:
                yield one
            else:
                self.waiting[one] = None


class _Tree:
    """One folder or zip, or with no `root` the files that were picked one by one."""

    def __init__(self, grouper: Grouper, root: str | None, strict: bool = False) -> None:
        self._grouper, self._root, self.strict = grouper, root, strict
        self.found = False
        self._dicom: dict[Study, list[File]] = defaultdict(list)
        self._volumes: dict[File, Study] = {}
        self._hidden: list[File] = []
        self._json: dict[str, File] = {}
        self._zips: dict[File, str] = {}
        self._leftovers = Leftovers()

    def take(self, file: File | Item) -> Iterator[Item | Study]:
        if isinstance(file, File) and self._is_hidden(file):
            self._hidden.append(file)
            return
        for one in self._sort(file) if isinstance(file, File) else self._unlisted(file):
            self.found = True
            yield one

    def close(self) -> Iterator[Item | Study]:
        volumes = self._cases()
        self._name_dicom()
        for file in self._hidden:
            self._in_transit(file, volumes)
        used = {file.name for study in volumes.values() for file in study.sidecars}
        for name, file in self._json.items():
            if name not in used:
                yield from self._stray(file, unrecognised(name, b"{"))
        held = self._dicom | {study: study.files for study in volumes.values()}
        errors = list(self._leftovers.settle(held, self._grouper.on_skip, self.strict))
        self._grouper.unclaimed += self._leftovers.unclaimed
        yield from self._dicom
        yield from errors
        self.found = self.found or bool(self._dicom or errors)

    def _is_hidden(self, file: File) -> bool:
        if self._root is None:
            return False
        below = file.name if self._root == os.curdir else file.name.removeprefix(self._root)
        return any(part.startswith(".") for part in below.replace("\\", "/").split("/"))

    def _unlisted(self, folder: Item) -> Iterator[Item]:
        self._leftovers.unread(skipped_for(folder.name, ReadError(folder.error)))
        yield folder

    def _sort(self, file: File) -> Iterator[Item | Study]:
        form, head = None, b""
        try:
            head = file.head()
            if (form := sniff(head)) is None:
                raise unrecognised(file.name, head)
            if form == "picture":
                yield Item(file.name, "picture", (file,))
            elif form == "dicom":
                if key := _study_key(file):
                    self._dicom[self._grouper.dicom.add(key, file)].append(file)
                elif self.strict:
                    yield failed(file.name, "It is only an index. Give the folder that holds it.")
            elif form in _VOLUMES:
                yield from self._volume(file)
            else:
                yield from self._zip(file)
        except ReadError as error:
            yield from self._unreadable(file, form, head, error)

    def _unreadable(
        self, file: File, form: Format | None, head: bytes, error: ReadError
    ) -> Iterator[Item | Study]:
        name = file.name.lower()
        if form == "dicom" or name.endswith((".dcm", ".dicom", ".ima")):
            self._leftovers.broken(file, _anonymous(file, error), certain=True)
        elif form == "zip" or name.endswith(".zip"):
            self._leftovers.unread(skipped_for(file.name, error))
            yield failed(file.name, _anonymous(file, error, _ZIP))
        elif names.claims_to_be_volume(name, not head):
            yield from self._volume(file)
        elif name.endswith(".json"):
            self._json[file.name] = file
        elif names.claims_to_be_scan(name):
            yield failed(file.name, error)
        elif names.is_other_archive(name) and not self.strict:
            self._leftovers.archive(file)
        elif names.may_be_slice(name, head):
            self._leftovers.broken(file, _anonymous(file, error), certain=False)
        else:
            yield from self._stray(file, error)

    def _stray(self, file: File, error: ReadError) -> Iterator[Item]:
        if self.strict:
            yield failed(file.name, error)
        else:
            self._leftovers.stray(skipped_for(file.name, error))

    def _volume(self, file: File) -> Iterator[Study]:
        """Keep its place in the order. Its case is known once its neighbours are."""
        self._volumes[file] = Study(cases.Case("", file.name))
        if self.strict or not names.is_label_map(file.name):
            yield self._volumes[file]

    def _zip(self, file: File) -> Iterator[Item | Study]:
        if "." not in names.base_name(file.name) or names.is_other_archive(file.name):
            self._leftovers.archive(file)
        elif not file.name.lower().endswith(".zip"):  # Office files and the like are zips.
            self._leftovers.stray(Skipped(file.name, "It is not a scan."))
        elif file.member:
            raise ReadError(f"{file.name} is a zip inside a zip. Unzip the outer one first.")
        else:
            members = zip_members(file)
            self._zips |= dict.fromkeys(members, file.name)
            for member in members:
                yield from self.take(member)

    def _cases(self) -> dict[cases.Case, Study]:
        """Gather each case's volumes in the place of its first."""
        folders: dict[str, list[File]] = defaultdict(list)
        for file in self._volumes:
            folders[folder_of(file.name)].append(file)
        studies: dict[cases.Case, Study] = {}
        masks: list[tuple[File, cases.Case]] = []
        for files in folders.values():
            case_of = cases.cases_of(file.name for file in files)
            for file in files:
                if names.is_label_map(file.name):
                    masks.append((file, case_of[file.name]))
                    continue
                study = studies.setdefault(case_of[file.name], self._volumes[file])
                study.key = case_of[file.name]
                study.files.append(file)
                study.sidecars += self._sidecars(file)
        for file, case in masks:
            if case in studies:
                studies[case].masks.append(file)
            elif self.strict:
                self._volumes[file].files.append(file)
            else:
                self._leftovers.stray(Skipped(file.name, cases.LABEL_MAP))
        crowds = Counter(case.folder for case in studies)
        for case, study in studies.items():
            alone = crowds[case.folder] == 1 and (self._root is not None or not case.key)
            start = os.path.commonprefix([file.name for file in study.files])  # noqa: RUF071
            study.name = case.folder if alone else start and f"{start}*"
        return studies

    def _sidecars(self, file: File) -> Iterator[File]:
        """Yield the JSON files that describe a volume. On a disk they need not have been picked."""
        own, folder = cases.sidecar_name(file.name), folder_of(file.name)
        above = folder_of(folder) if names.base_name(folder) else os.pardir
        on_disk = file.member is None and str(file.path) == file.name
        for name in (own, *(os.path.join(at, cases.DATASET) for at in (folder, above))):  # noqa: PTH118
            if known := self._json.get(name) or self._json.get(name.replace("\\", "/")):
                yield known
            elif on_disk and (path := Path(name)).is_file():
                yield File(path, name)

    def _name_dicom(self) -> None:
        """Call a study by the zip or folder that holds it alone, or else by its files' folder."""
        zips = {study: {self._zips.get(f) for f in files} for study, files in self._dicom.items()}
        crowds = Counter(name for held in zips.values() for name in held)
        for study, files in self._dicom.items():
            (only, *more), alone = zips[study], len(self._dicom) == 1
            own_zip = only if not more and crowds[only] == 1 else None
            study.name = study.name or own_zip or (alone and self._root) or common_folder(files)

    def _in_transit(self, file: File, volumes: dict[cases.Case, Study]) -> None:
        """Count a hidden file against the study that it may become part of."""
        note, study = Skipped(file.name, _IN_TRANSIT), None
        try:
            head = file.head()
            form = sniff(head)
            if form in _VOLUMES or names.claims_to_be_volume(file.name, not head):
                near = [
                    one.name for one in self._volumes if folder_of(one.name) == folder_of(file.name)
                ]
                study = volumes.get(cases.cases_of([*near, file.name])[file.name])
            elif form == "dicom" and (key := _study_key(file)):
                self._grouper.in_transit.append((key, file))
            elif form == "zip" or names.may_be_slice(file.name, head):
                self._leftovers.unread(note)
        except ReadError:
            self._leftovers.unread(note)
        if study:
            study.unread.append(note)


def _is_archive(file: File, any_name: bool) -> bool:
    try:
        return (any_name or file.name.lower().endswith(".zip")) and sniff(file.head()) == "zip"
    except ReadError:
        return False


def _study_key(file: File) -> StudyKey | None:
    from tumorsense.readers.dicom.headers import study_key

    return study_key(file)


def _anonymous(file: File, error: ReadError, called: str = DICOM_FILE) -> ReadError:
    """Take the path out of an error about what may be DICOM, since it can name the patient."""
    return ReadError(str(error).replace(file.name, called, 1))
