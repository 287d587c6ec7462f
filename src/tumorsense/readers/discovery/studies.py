"""Studies as their files are gathered, which can be from several folders and zips."""

import os
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from tumorsense.core.privacy import keyed_code, study_code
from tumorsense.core.scan import Skipped
from tumorsense.readers.dicom.key import StudyKey
from tumorsense.readers.discovery.cases import Case
from tumorsense.readers.discovery.items import Item, iso_date
from tumorsense.readers.files import File

_AMBIGUOUS = "It has this study's UID and patient ID, but another name, birth date or study date."


@dataclass(eq=False)
class Study:
    """An Item in the making.

    Attributes:
        key: What its files share.
        name: What to call it if it has several files.
    """

    key: StudyKey | Case
    name: str = ""
    files: list[File] = field(default_factory=list)
    masks: list[File] = field(default_factory=list)
    sidecars: list[File] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unread: list[Skipped] = field(default_factory=list)

    @property
    def is_dicom(self) -> bool:
        """Whether it is DICOM, and not volume files."""
        return isinstance(self.key, StudyKey)

    @property
    def patient(self) -> Hashable:
        """Equal for the studies of one person, as far as that is known."""
        return self.key[1:4] if isinstance(self.key, StudyKey) else self.key

    def item(self, name: str) -> Item:
        """Return it as it stands."""
        key, files = self.key, tuple(self.files)
        doubted = dict.fromkeys(self.unread)
        skipped, unread = tuple(one for one in self.skipped if one not in doubted), tuple(doubted)
        if isinstance(key, Case):
            return Item(
                name,
                "volume",
                files,
                skipped,
                unread=unread,
                sidecars=tuple(dict.fromkeys(self.sidecars)),
                masks=tuple(self.masks),
                subject=key.subject,
                session=key.session,
                study_date=iso_date(key.date),
            )
        # Without a UID, nothing in the key is past guessing.
        code = study_code(*key) if key.uid else keyed_code(*key, _folder(files[0]))
        return Item(
            name,
            "dicom",
            files,
            skipped,
            unread=unread,
            study_id=code or study_code(*key, _folder(files[0])),
            subject=keyed_code(key.patient_id) if key.patient_id else None,
            study_date=iso_date(key.study_date),
        )


class DicomStudies:
    """The DICOM studies of one run."""

    def __init__(self) -> None:
        self._by_uid: dict[str, list[Study]] = defaultdict(list)

    def find(self, key: StudyKey, file: File) -> Study | None:
        """Return the study that a file belongs to. A value that is left out agrees with any."""
        namesakes = reversed(self._by_uid.get(_place(key, file), []))
        return next((study for study in namesakes if not any(_conflicts(study, key))), None)

    def add(self, key: StudyKey, file: File) -> Study:
        """Put a file in its study, which may be a new one."""
        if (study := self.find(key, file)) is None:
            namesakes, study = self._by_uid[_place(key, file)], Study(key)
            for other in namesakes:
                # One difference may be a correction, which would leave each half of a study.
                _, other_id, *details = _conflicts(other, key)
                if sum(details) == 1 and not other_id:
                    other.unread.append(Skipped(file.name, _AMBIGUOUS))
                    study.unread.append(Skipped(other.files[0].name, _AMBIGUOUS))
            namesakes.append(study)
        elif key != study.key:
            study.key = StudyKey(
                *(str(old or new) for old, new in zip(study.key, key, strict=True))
            )
        study.files.append(file)
        return study


def _conflicts(study: Study, key: StudyKey) -> list[bool]:
    return [bool(old and new and old != new) for old, new in zip(study.key, key, strict=True)]


def _place(key: StudyKey, file: File) -> str:
    return key.uid or _folder(file)


def _folder(file: File) -> str:
    return os.path.split(file.name)[0]
