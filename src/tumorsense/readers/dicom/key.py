"""Whose study a DICOM file is. Finding files needs this, and should not wait for pydicom."""

from typing import NamedTuple


class StudyKey(NamedTuple):
    """What the files of one DICOM study share. Careless anonymisers give many patients one UID."""

    uid: str
    patient_id: str
    patient_name: str
    birth_date: str
    study_date: str
