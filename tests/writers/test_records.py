import csv
import io
import json
from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from tests.builders.heads import LEFT_BALL, RIGHT_BALL, analyze_balls, head_scan
from tumorsense.core.labels import REGIONS, TUMOR_LABELS
from tumorsense.core.scan import Choice, Skipped
from tumorsense.core.segmentation import Lesion
from tumorsense.writers.records import (
    LesionRecord,
    Record,
    analysis_record,
    error_record,
    json_line,
    parse_record,
)
from tumorsense.writers.tables import Columns, csv_text, spreadsheet_text

RELEASED_COLUMNS = (
    "path,status,label,p_glioma,p_meningioma,p_pituitary,p_no_tumor,reason,lesions,volume_ml,"
    "longest_mm,perpendicular_mm,side,key_slice,series,skipped,figure,model,disclaimer"
)


def analysed(*balls):
    head = head_scan(*balls, spacing=(5.0, 2.0, 2.0))
    analysis = analyze_balls(head, regions=True)
    notes = Choice("=T1", "It has contrast."), (Skipped("scout", "It is a localizer."),)
    return replace(analysis, scan=replace(head, series=notes[0], skipped=notes[1]))


@pytest.fixture(scope="module")
def record():
    return analysis_record(analysed(LEFT_BALL, RIGHT_BALL))


def row_of(record):
    (row,) = csv.DictReader(io.StringIO(csv_text([record])))
    return row


def test_every_record_fits_the_published_schema_and_survives_json(record):
    schema = TypeAdapter(Record)
    for each in (record, error_record("a", "Why.", "m")):
        assert schema.validate_json(json_line(each), strict=True) == each
        assert parse_record(json_line(each)) == each
    assert list(LesionRecord.__annotations__) == [each.name for each in fields(Lesion)]
    assert "Largest first" in json.dumps(schema.json_schema())
    assert record["series"] == {"description": "=T1", "why": "It has contrast."}
    assert record["skipped"] == [{"what": "scout", "why": "It is a localizer."}]


def test_a_line_of_the_first_release_opens_with_empty_values_for_what_it_lacks(record):
    released = {key: record[key] for key in list(record)[:14]}
    released["lesions"] = [dict(list(each.items())[:5]) for each in record["lesions"]]
    again = parse_record(json_line(released))
    assert again.keys() == record.keys() and again.items() >= released.items()
    assert (row_of(again)["side"], row_of(again)["total_ml"]) == ("left", "")
    with pytest.raises(ValueError, match="not a result"):
        parse_record("[1]")


def test_a_csv_row_keeps_its_released_columns_and_adds_the_total(record):
    row = row_of(record)
    assert ",".join(row).startswith(f"{RELEASED_COLUMNS},study_id,subject,session,study_date,")
    assert tuple(row) == Columns.of_results(TUMOR_LABELS, REGIONS).names
    assert (row["series"], row["skipped"]) == ("'=T1", "scout: It is a localizer.")
    assert (row["lesions"], row["lesion_count"], row["side"]) == ("2", "2", "left")
    largest, other = (each["volume_ml"] for each in record["lesions"])
    assert float(row["volume_ml"]) == largest
    assert float(row["total_ml"]) == float(row["core_ml"]) == pytest.approx(largest + other)
    assert (row["sequence"], row["whole_brain"]) == ("t1c", "True")


def test_a_volume_is_zero_without_a_tumour_and_empty_where_it_cannot_be_seen():
    row = row_of(analysis_record(analysed()))
    assert (row["total_ml"], row["core_ml"], row["lesion_count"]) == ("0.0", "0.0", "0")
    assert row["oedema_ml"] == ""
    assert row_of(error_record("a", "Why.", "m"))["total_ml"] == ""


@given(st.lists(st.text("=+-@' \t\ra", max_size=4), unique=True))
def test_no_cell_is_a_formula_and_no_two_texts_share_one(texts):
    cells = {spreadsheet_text(text) for text in texts}
    assert len(cells) == len(texts)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
