"""The files that `audit` writes."""

from pathlib import Path

from tumorsense.audit.findings import Findings
from tumorsense.audit.page import audit_page
from tumorsense.audit.tables import clean_table, files_table
from tumorsense.writers.overwrite import check_report, write_report

FILES, CLEAN = "files.csv", "clean.csv"


def check_folder(out: Path, data: Path) -> None:
    """Raise if writing there would replace more than an untouched audit."""
    check_report(out, "audit", (FILES, CLEAN), data)


def write_audit(findings: Findings, out: Path) -> None:
    """Write the report and both tables."""
    tables = {FILES: files_table(findings), CLEAN: clean_table(findings)}
    write_report(out, "audit", audit_page(findings), tables, findings.data)
