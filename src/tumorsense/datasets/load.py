"""The one loader behind train, evaluate, calibrate and audit."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tumorsense.core.errors import DataError, ReadError
from tumorsense.datasets import figshare
from tumorsense.datasets.labels import Labeller
from tumorsense.datasets.layouts.bids import PARTICIPANTS, bids_rows, is_bids
from tumorsense.datasets.layouts.cases import named_patient, named_sequence
from tumorsense.datasets.layouts.decathlon import decathlon_rows, is_decathlon
from tumorsense.datasets.layouts.dicom import dicom_patient
from tumorsense.datasets.layouts.folders import folder_rows
from tumorsense.datasets.layouts.table import table_rows
from tumorsense.datasets.names import letters
from tumorsense.datasets.rows import Row
from tumorsense.datasets.studies import completed
from tumorsense.readers.mask_labels import DATASET_JSON, MaskLabels
from tumorsense.readers.names import claims_to_be_scan

_RECORD_DIGITS = 7


def load_dataset(
    path: Path,
    columns: Mapping[str, str] | None = None,
    renames: Mapping[str, str] | None = None,
    labels: str | None = None,
) -> list[Row]:
    """List the labelled scans of a table or a folder. No scan is decoded.

    Args:
        path: The table or folder.
        columns: By role, the table's column. Empty text says that the role has none.
        renames: New labels by their old names. Empty text leaves a class out.
        labels: What the masks' values mean, for rows that do not say so themselves.

    Raises:
        DataError: Naming the rows or folders with a doubtful label or a missing file.
    """
    mask_labels = MaskLabels.parse(labels) if labels else None
    labeller = Labeller(renames or {})
    rows = _rows(path, columns or {}, labeller)
    labeller.check_renames()
    if not rows:
        raise DataError(f"--map leaves out every scan of {path}.")
    patients: dict[str, str] = {}
    sources: dict[str, str] = {}

    def tidied(row: Row) -> Row:
        patient = row.patient or _patient_within(row)
        undeclared = row.mask and not row.region and not row.mask_labels
        return replace(
            row,
            patient=patients.setdefault(_identity(patient), patient),
            source=sources.setdefault(letters(row.source) or row.source, row.source),
            sequence=row.sequence or named_sequence(row.path),
            mask_labels=mask_labels if undeclared else row.mask_labels,
        )

    return completed([tidied(row) for row in rows])


def _rows(path: Path, columns: Mapping[str, str], labeller: Labeller) -> list[Row]:
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    folder = path.parent if path.name in (PARTICIPANTS, DATASET_JSON) else path
    if path.name != DATASET_JSON and is_bids(folder):
        return bids_rows(folder, columns, labeller)
    if path.is_dir() or path.name == DATASET_JSON:
        if any(columns.values()):
            raise DataError(f"--column names a table's columns, and {path} is no table.")
        declared = path.name == DATASET_JSON or is_decathlon(folder)
        rows = (decathlon_rows if declared else folder_rows)(folder, labeller)
        return [replace(row, split="") for row in rows] if "split" in columns else rows
    if path.suffix.lower() == ".zip":
        raise DataError(f"{path} is a zip. Unzip it and give the folder.")
    if claims_to_be_scan(path.name) or figshare.is_mat(path):
        raise DataError(f"{path} is one scan. Give a folder of class folders, or a table.")
    return table_rows(path, columns, labeller)


def _patient_within(row: Row) -> str:
    if named := named_patient(Path(row.path.name)):
        return named
    if figshare.is_mat(row.path):
        with suppress(ReadError):  # Reading its pixels reports it.
            return figshare.read_facts(row.path)[1]
    return dicom_patient(row.path) if row.may_be_dicom else ""


def _identity(patient: str) -> str:
    """Typing changes case, spaces and dashes, and a spreadsheet drops a number's leading zeros."""
    bare = re.sub(r"[\s_-]", "", patient.casefold())
    # A long record number is grouped for the eye, but 1-23 and 12-3 are a site and a count.
    if re.search(r"\d[_-]\d", patient) and not (bare.isdecimal() and len(bare) >= _RECORD_DIGITS):
        return re.sub(r"\s|(?<!\d)[_-]|[_-](?!\d)", "", patient.casefold()).replace("_", "-")
    return (bare.lstrip("0") or "0") if bare.isdecimal() else (bare or patient)
