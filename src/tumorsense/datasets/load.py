"""The one loader behind train, evaluate, calibrate and audit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tumorsense.core.errors import DataError, ReadError
from tumorsense.datasets.layouts import figshare
from tumorsense.datasets.layouts.dicom import dicom_patient
from tumorsense.datasets.layouts.files import DICOM_SUFFIXES
from tumorsense.datasets.layouts.folders import folder_rows
from tumorsense.datasets.layouts.table import table_rows
from tumorsense.datasets.rows import Row
from tumorsense.readers.mask_labels import MaskLabels
from tumorsense.readers.names import claims_to_be_scan


def load_dataset(
    path: Path,
    columns: Mapping[str, str] | None = None,
    renames: Mapping[str, str] | None = None,
    labels: str | None = None,
) -> list[Row]:
    """List the labelled scans of a table or a folder. No pixels are decoded.

    Raises:
        DataError: Naming the rows or folders with an unknown label or a missing file.
    """
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    if path.is_dir():
        rows = folder_rows(path)
    elif path.suffix.lower() == ".zip":
        raise DataError(f"{path} is a zip. Unzip it and give the folder.")
    elif claims_to_be_scan(path.name) or figshare.is_mat(path):
        raise DataError(f"{path} is one scan. Give a folder of class folders, or a table.")
    else:
        rows = table_rows(path)
    mask_labels = MaskLabels.parse(labels) if labels else None
    spellings: dict[str, str] = {}
    patients = (row.patient or _patient_within(row.path) for row in rows)
    return [
        replace(
            row, patient=spellings.setdefault(_identity(patient), patient), mask_labels=mask_labels
        )
        for row, patient in zip(rows, patients, strict=True)
    ]


def _patient_within(path: Path) -> str:
    if figshare.is_mat(path):
        with suppress(ReadError):  # Reading its pixels reports it.
            return figshare.read_facts(path)[1]
    elif path.suffix.lower() in (*DICOM_SUFFIXES, ".zip") or not claims_to_be_scan(path.name):
        return dicom_patient(path)
    return ""


def _identity(patient: str) -> str:
    """Typing changes case and spaces, and a spreadsheet drops a number's leading zeros."""
    return (
        patient.lstrip("0") or "0" if patient.isdecimal() else "".join(patient.casefold().split())
    )
