"""The files of a folder or zip that are in no study, and the studies on which they bear."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Skipped
from tumorsense.readers.discovery.items import Item, failed
from tumorsense.readers.discovery.studies import Study
from tumorsense.readers.files import File, counted, skipped_for

DICOM_FILE = "A DICOM file"
"""What an error calls one, since its own name can be its patient's."""

_MOST_LISTED = 200


class Leftovers:
    """Collects them, since the studies beside them may be found later.

    Attributes:
        unclaimed: Once settled, those that may hold a series and bear on no study here.
    """

    def __init__(self) -> None:
        self.unclaimed: list[Skipped] = []
        self._strays: list[Skipped] = []
        self._unread: list[Skipped] = []
        self._broken: dict[str, list[tuple[File, ReadError, bool]]] = defaultdict(list)

    def stray(self, note: Skipped) -> None:
        """Add a file that is not a scan."""
        self._strays.append(note)

    def unread(self, note: Skipped) -> None:
        """Add a zip, folder or hidden file whose contents are not known."""
        self._unread.append(note)

    def archive(self, file: File) -> None:
        """Add an archive that is not opened, and may hold a series or nothing of note."""
        note = Skipped(file.name, "It is an archive that is not read. Unpack it first.")
        self.unread(note)
        self.stray(note)

    def broken(self, file: File, error: ReadError, certain: bool) -> None:
        """Add a file that is, or if not `certain` may be, DICOM, but does not say whose."""
        self._broken[folder_of(file.name)].append((file, error, certain))

    def settle(
        self, held: Mapping[Study, Sequence[File]], on_skip: Callable[[Skipped], None], picked: bool
    ) -> Iterator[Item]:
        """Hand each to the studies that it may belong to, and yield the errors among the rest.

        Args:
            held: The studies, with those of their files that are here.
            on_skip: Told of the strays that no DICOM study counts.
            picked: Whether the user named each file, so that each broken one is an error.
        """
        nearby = Nearby(held)
        self.unclaimed = nearby.blame(self._unread)
        for folder, files in self._broken.items():
            notes = [skipped_for(DICOM_FILE, e)._replace(what=file.name) for file, e, _ in files]
            suspects = [study for study in nearby.suspects(folder) if study.is_dicom]
            for study in suspects:
                study.unread += notes
            self.unclaimed += [] if suspects else notes
            at_home = any(study.is_dicom for study in nearby.directly_in[folder])
            if picked:
                yield from (failed(file.name, error) for file, error, _ in files)
            elif not at_home and (suspects or any(certain for *_, certain in files)):
                first, error, _ = files[0]
                yield failed(folder if folder and files[1:] else first.name, error)
            elif not suspects:
                self._strays += notes
        self._hand_out_strays(held, nearby, on_skip)

    def _hand_out_strays(
        self,
        held: Mapping[Study, Sequence[File]],
        nearby: Nearby,
        on_skip: Callable[[Skipped], None],
    ) -> None:
        dicom = [study for study in held if study.is_dicom]
        homes: dict[str, list[Study]] = defaultdict(list)
        for study in dicom:
            homes[common_folder(held[study]) if dicom[1:] else ""].append(study)
        rest = []
        for stray in self._strays:
            folder = folder_of(stray.what)
            owners = [study for above in _upwards(folder) for study in homes.get(above, ())]
            if not owners:
                rest.append(stray)
                beside = [one for one in nearby.directly_in[folder] if not one.is_dicom]
                owners = [] if beside[1:] else [o for o in beside if len(o.skipped) < _MOST_LISTED]
            for study in owners:
                study.skipped.append(stray)
        # Beside DICOM, any path may hold a patient's name.
        for note in counted(rest) if dicom or self._broken else rest:
            on_skip(note)


class Nearby:
    """The studies in and below each folder."""

    def __init__(self, held: Mapping[Study, Sequence[File]]) -> None:
        self.directly_in: dict[str, dict[Study, None]] = defaultdict(dict)
        self._below: dict[str, dict[Study, None]] = defaultdict(dict)
        for study, files in held.items():
            for folder in {folder_of(file.name) for file in files}:
                self.directly_in[folder][study] = None
                for above in _upwards(folder):
                    self._below[above][study] = None

    def blame(self, notes: Iterable[Skipped]) -> list[Skipped]:
        """Count each unread file against its suspects, and return those that have none."""
        rest = []
        for note in notes:
            if not (suspects := self.suspects(folder_of(note.what))):
                rest.append(note)
            for study in suspects:
                study.unread.append(note)
        return rest

    def suspects(self, folder: str) -> list[Study]:
        """Return the DICOM studies in a folder, or else the nearest if they are of one patient."""
        if beside := [study for study in self.directly_in[folder] if study.is_dicom]:
            return beside
        near = next((self._below[one] for one in _upwards(folder) if one in self._below), {})
        return list(near) if len({study.patient for study in near}) == 1 else []


def folder_of(name: str) -> str:
    """Return the folder part of a name, which need not be a path on this machine."""
    return os.path.split(name)[0]


def common_folder(files: Sequence[File]) -> str:
    """Return the deepest folder that holds them all."""
    return folder_of(os.path.commonprefix([file.name for file in files]))  # noqa: RUF071 (text)


def _upwards(folder: str) -> Iterator[str]:
    """Yield a folder and each above it. The last is the empty name."""
    while folder:
        yield folder
        folder = "" if folder_of(folder) == folder else folder_of(folder)
    yield ""
