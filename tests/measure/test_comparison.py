import json
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, RIGHT_BALL, cropped, head_scan
from tests.builders.masks import paint
from tests.builders.volumes import write_volume
from tumorsense import TumorSenseError, compare
from tumorsense.cli.main import app
from tumorsense.core.exam import ExamInfo
from tumorsense.core.segmentation import Segmentation
from tumorsense.measure import comparison
from tumorsense.measure.lesions import find_lesions
from tumorsense.measure.measurement import Measurement
from tumorsense.measure.registration import Registration, RegistrationError
from tumorsense.writers.comparison import comparison_report
from tumorsense.writers.records import comparison_record, json_line

HEAD = head_scan(spacing=(3, 2, 2))
A, B, C, D = LEFT_BALL[0], RIGHT_BALL[0], (0, -50, 30), (10, 50, -25)


@pytest.fixture
def aligned(monkeypatch):
    """Skip the search where both dates have one grid."""
    monkeypatch.setattr(comparison, "register", lambda *_: Registration(np.eye(4), 0, 1))


def date(*balls, scan=HEAD, region="tumor", sequence=None, others=(), **exam):
    masks = {region: paint(scan, *((*ball, 1) for ball in balls)) > 0}
    masks |= {name: paint(scan, (place, radius, 1)) > 0 for name, place, radius in others}
    outline = Segmentation(scan, masks, region)
    info = ExamInfo(**{"name": "scan", "path": "scan", "study_id": "0"} | exam)
    return Measurement(info, outline, find_lesions(outline), sequence, "mask.nii")


def test_lesions_are_matched_in_a_head_that_moved():
    before = date((A, 12), (B, 14), (C, 8))
    moved = HEAD.affine.copy()
    moved[:3, 3] += [40, -25, 18]
    after = date((A, 16), (B, 10), (D, 7))
    scan = replace(HEAD, affine=moved)
    result = compare(before, replace(after, segmentation=replace(after.segmentation, scan=scan)))
    changes = [(each.change, each.side) for each in result.lesions]
    assert changes == [("grown", "left"), ("shrunk", "right"), ("gone", "midline"), ("new", "left")]
    assert result.lesions[0].volume_change_percent == pytest.approx(137, abs=8)
    expected = 100 * ((16**3 + 10**3 + 7**3) / (12**3 + 14**3 + 8**3) - 1)
    assert result.volume_change_percent == pytest.approx(expected, abs=3)
    assert not result.within_measurement_error and not result.warnings


def test_a_small_change_keeps_its_number_and_is_marked(aligned):
    result = compare(date((A, 20)), date((A, 19.93)))
    assert -5 < result.volume_change_percent < 0 and result.within_measurement_error
    assert (result.lesions[0].change, result.lesions[0].within_measurement_error) == (
        "shrunk",
        True,
    )


def test_lesions_that_merge_are_one_change_and_growth_from_nothing_has_no_percentage(aligned):
    (merged,) = compare(date(((20, 0, 0), 6), ((40, 0, 0), 6)), date(((30, 0, 0), 17))).lesions
    assert (merged.change, merged.before, merged.after) == ("grown", (0, 1), (0,))
    result = compare(date(), date((A, 10)))
    assert (result.volume_change_percent, result.lesions[0].change) == (None, "new")
    assert not result.within_measurement_error


def test_a_lesion_beyond_the_other_scan_is_not_called_gone(aligned):
    result = compare(date((A, 10), (C, 8)), date((A, 10), scan=cropped(HEAD, 0, 0, 34)))
    assert result.lesions[0].change == "not_covered" and "outside" in result.warnings[0]


def test_a_target_is_followed_below_the_measurable_size_and_when_it_stops_enhancing(aligned):
    shrunk = compare(date((A, 8)), date((A, 4)))
    assert shrunk.sum_of_products_change_percent == pytest.approx(-75, abs=10)
    dates = (date((A, 20), region="core", others=[("enhancing", A, r)]) for r in (10, 0))
    assert compare(*dates).sum_of_products_change_percent == -100


@pytest.mark.parametrize(
    "unlike",
    [({"region": "core"}, {"region": "whole"}), ({"sequence": "t1c"}, {"sequence": "flair"})],
)
def test_a_core_is_never_compared_with_a_whole_abnormality(unlike):
    with pytest.raises(TumorSenseError, match=r"tumour core.*whole abnormality"):
        compare(*(date((A, 10), **each) for each in unlike))


def test_a_study_with_every_region_is_compared_on_the_one_that_the_other_shows(aligned):
    full = date((A, 10), region="core", others=[("whole", A, 20)])
    result = compare(full, date((A, 20), region="whole"))
    assert (result.region, result.volume_change_percent) == ("whole", 0)


def test_it_says_when_the_patients_differ_or_the_dates_are_reversed(aligned):
    late = date((A, 15), subject="01", study_date="2024-06-01")
    result = compare(late, date((A, 10), subject="02", study_date="2024-01-01"))
    assert result.volume_change_percent > 0
    assert "patients differ" in result.warnings[0] and "dates are reversed" in result.warnings[1]
    assert compare(late, date((A, 10))).volume_change_percent < 0


def test_scans_that_do_not_register_give_volumes_and_no_lesion_changes(monkeypatch):
    def fail(*_):
        raise RegistrationError("They do not line up.")

    monkeypatch.setattr(comparison, "register", fail)
    result = compare(date((A, 10)), date((A, 15)))
    assert result.lesions is None and "different patients" in result.warnings[0]
    assert "Scan 1, not aligned" in comparison_report(result)


def test_more_dates_give_the_course_against_baseline_and_nadir(aligned):
    result = compare(*(date((A, r), name="<b>") for r in (20, 10, 15)))
    last = json.loads(json_line(comparison_record(result)))["timepoints"][-1]
    assert (
        last["baseline_change_percent"] == result.volume_change_percent == pytest.approx(-58, abs=2)
    )
    assert last["nadir_change_percent"] == pytest.approx(237, abs=15)
    page = comparison_report(result)
    assert (page.count("<circle"), page.count("data:image/jpeg")) == (3, 3) and "<b>" not in page
    assert not re.search("progressi|stable|partial response|complete response", page, re.I)


def run(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)


def test_the_command_compares_two_dicom_studies_and_its_files_name_nobody(ball_model, tmp_path):
    for month, radius in ((1, 12), (6, 16)):
        head = head_scan((A, radius), spacing=(4, 2, 2))
        tags = {"StudyDate": f"20240{month}01", "StudyInstanceUID": f"1.2.3.{month}"}
        write_series(tmp_path / f"Quillfeather{month}", head.pixels, head.affine, **tags)
    studies = sorted(tmp_path.iterdir())
    result = run(*studies, "--model", ball_model, "--json", "--out", tmp_path / "out")
    record = json.loads(result.stdout)
    assert record["volume_change_percent"] == pytest.approx(137, abs=25)
    assert [each["path"] for each in record["timepoints"]] == list(map(str, studies))
    files = list((tmp_path / "out").iterdir())
    assert len(files) == 2
    assert not any(re.search("Quillf|P-0001", path.name + path.read_text()) for path in files)


def test_the_command_takes_a_mask_for_each_scan(aligned, tmp_path):
    scan = write_volume(tmp_path / "head.nii", HEAD.pixels, HEAD.affine)
    masks = [
        write_volume(tmp_path / f"{r}.nii", paint(HEAD, (A, r, 1)), HEAD.affine) for r in (16, 12)
    ]
    assert "Shrunk" in run(scan, scan, "--mask", masks[0], "--mask", masks[1]).stdout
    assert run(scan, scan, "--mask", masks[0]).exit_code == run(scan).exit_code == 2


def test_the_models_outlines_have_a_wider_error_which_excuses_no_new_lesion(aligned):
    dates = date((A, 8)), date((A, 9), (B, 5))
    assert not any(each.within_measurement_error for each in compare(*dates).lesions)
    result = compare(*(replace(each, mask_path=None, model="m") for each in dates))
    marked = {each.change: each.within_measurement_error for each in result.lesions}
    assert marked == {"grown": True, "new": False}


def test_it_says_when_the_enhancing_part_goes_the_other_way(aligned):
    sizes = (20, 6), (15, 10)
    dates = (date((A, core), region="core", others=[("enhancing", A, r)]) for core, r in sizes)
    assert "the other way" in compare(*dates).warnings[0]


def test_a_plain_mask_is_set_beside_one_region_and_not_its_parts(aligned):
    parts = date((A, 14), region="core", others=[("whole", A, 22), ("enhancing", A, 10)])
    result = compare(parts, date((A, 14)))
    assert (result.sum_of_products_change_percent, result.volume_change_percent) == (0, 0)
    assert result.region_changes_percent == {"total": 0}
