"""Studies of several series."""

import pickle
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, RIGHT_BALL, ball_analyzer, cropped, head_scan
from tests.builders.volumes import make_affine
from tumorsense.core.errors import ReadError
from tumorsense.core.evidence import Concern
from tumorsense.core.exam import Exam, Series
from tumorsense.core.scan import Scan
from tumorsense.models.spec import Calibration, Thresholds
from tumorsense.runtime.status import decide

OEDEMA = (LEFT_BALL[0], 22)
PROVEN = Calibration(presence_bias=1.5, tumor_confidence=None, by_sequence={"t1c": Thresholds()})


@cache
def head(sequence, *balls):
    return head_scan(*balls, spacing=(4.0, 2.5, 2.5), sequence=sequence)


def unreadable():
    raise ReadError("It ends early.")


def analyze(*scans, names=(), **options):
    """Analyse series in the order given. A name is what the header says: (weighting, contrast)."""
    series = []
    for number, scan in enumerate(scans):
        weighting, contrast = names[number] if names else (None, None)
        read = scan if callable(scan) else partial(replace, scan)
        header = {"weighting": weighting, "contrast": contrast, "keys": (str(number),)}
        series.append(Series(f"Series {number}", read, key=str(number), **header))
    exam = Exam(name="s", path="s", study_id="0", series=(*series,), structural=(*series,))
    analyzer = ball_analyzer(**{"regions": True, "spec": {"study_calibration": PROVEN}} | options)
    analysis = analyzer.analyze(exam)
    assert decide(analysis.evidence, analyzer.model.spec).reason == analysis.reason
    return analysis


def ball_ml(radius):
    return 4 / 3 * np.pi * radius**3 / 1000


def test_a_healthy_study_is_cleared_once_every_series_is_read():
    analysis = analyze(head("t1"), head("t2"), head("flair"))
    assert analysis.cleared and analysis.sequence == "flair"
    assert [one.sequence for one in analysis.series] == ["flair", "t1", "t2"]
    assert not analysis.skipped and analysis.regions is None


def test_a_routine_dicom_study_with_extras_is_cleared(tmp_path):
    write = partial(write_series, tmp_path)
    for number, name in enumerate(("t1", "t2", "flair"), 1):
        write(head(name).pixels, head(name).affine, SeriesNumber=number, SeriesDescription=name)
    pixels, affine = head("t2").pixels, head("t2").affine
    scout = {"SeriesNumber": 4, "SeriesInstanceUID": "1.2.4", "SeriesDescription": "survey"}
    for plane in ("axial", "coronal", "sagittal"):
        write(pixels[19:22], make_affine(plane), **scout)
    diffusion = ["ORIGINAL", "PRIMARY", "DIFFUSION", "NONE"]
    write(pixels[::4], affine, SeriesNumber=5, SeriesDescription="DWI", ImageType=diffusion)
    for time in (1, 2, 3):
        tags = {"SeriesInstanceUID": "1.2.6", "TemporalPositionIdentifier": time}
        write(pixels[:9], affine, SeriesNumber=6, SeriesDescription="bold", **tags)
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.7")
    analysis = ball_analyzer(regions=True).analyze(tmp_path)
    assert analysis.cleared, analysis.reason
    assert len(analysis.series) == 3 and analysis.exam.is_dicom


@pytest.mark.parametrize("names", [(), [("t1", None)], [("t1", True)], [("flair", None)]])
def test_plain_t1_alone_is_never_cleared_whatever_its_name(names):
    analysis = analyze(head("t1"), names=names)
    assert (analysis.status, analysis.label) == ("uncertain", "no_tumor")
    assert "plain T1" in analysis.reason and "often invisible" in analysis.reason


def test_what_is_named_plain_t1_or_may_be_one_is_not_cleared():
    named = analyze(head("t1c"), names=[("t1", False)])
    assert not named.cleared and named.sequence == "t1c"
    assert "named as plain T1, but looks like contrast T1" in named.series[0].note
    doubtful = analyze(head("t1c"), sequence=lambda _: [3, 3.2, 0, 0])
    assert "may be plain T1" in doubtful.reason and doubtful.sequence is None


def test_the_pixels_alone_earn_no_sure_type_against_a_name_that_says_plain_t1():
    ill = partial(analyze, head("t1c", LEFT_BALL))
    assert ill(names=[("t1", False)]).headline == "Tumour found, type not certain"
    assert ill(names=[("t1", None)]).status == "ok"
    fairly_sure = partial(ill, sequence=lambda _: [1.7, 3.6, 0, 0])
    assert (fairly_sure().status, fairly_sure(names=[("t1", None)]).status) == ("ok", "uncertain")


def test_a_sequence_in_doubt_is_not_proven_unless_its_name_settles_it():
    doubt = partial(analyze, head("t1c", LEFT_BALL), sequence=lambda _: [3, 3.2, 0, 0])
    assert doubt().headline == doubt(names=[("t1", None)]).headline
    assert doubt().headline == "Tumour found, type not certain"
    assert doubt().segmentation.volumes_ml["enhancing"] is None
    assert doubt(names=[("t1", True)]).status == "ok"


@pytest.mark.parametrize("place", range(3))
def test_a_finding_in_any_series_prevents_clearing(place):
    scans = [head("t1"), head("flair")]
    scans.insert(place, head("t2", LEFT_BALL))
    analysis = analyze(*scans)
    assert analysis.headline == "Tumour found, type not certain"
    assert (analysis.sequence, analysis.mask_region) == ("t2", "whole")
    assert analysis.series[0].label == analysis.scan.series.description == f"Series {place}"
    assert analysis.segmentation.volumes_ml["core"] is None


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (unreadable, "ends early"),
        (replace(head("t1c"), pixels=0 * head("t1c").pixels), "blank"),
        (cropped(head("t1c"), 0, 10, 16), "only part of the brain"),
        (Scan(head("t1c").pixels[20], affine=head("t1c").affine), "only part of the brain"),
        (replace(head("t1c"), concerns=(Concern("unread_series", "Damaged."),)), "Damaged"),
    ],
    ids=["unreadable", "blank", "six slices", "one slice", "damaged"],
)
def test_a_series_that_is_not_wholly_read_prevents_clearing_and_is_named(other, cause):
    for number, scans in enumerate([(other, head("flair")), (head("flair"), other)]):
        analysis = analyze(*scans)
        assert (analysis.status, analysis.label) == ("uncertain", "no_tumor")
        assert f"Series {number}" in analysis.reason and cause in analysis.reason


def test_a_mask_or_a_slab_of_a_sequence_that_is_there_in_full_casts_no_doubt():
    mask = replace(head("t1c"), refusal="It is a label map.")
    analysis = analyze(head("flair"), mask, cropped(head("flair"), 0, 10, 16))
    assert analysis.cleared and [*analysis.skipped] == [("Series 1", "It is a label map.")]


def test_a_tumour_stands_beside_an_unreadable_series():
    analysis = analyze(head("t1c", LEFT_BALL), unreadable)
    assert analysis.status == "ok" and [*analysis.skipped] == [("Series 1", "It ends early.")]


def test_the_pixels_say_which_series_has_contrast():
    scans = head("t1", LEFT_BALL), head("t1c", LEFT_BALL)
    analysis = analyze(*scans, names=[("t1", True), ("t1", None)])
    assert (analysis.status, analysis.sequence, analysis.series[0].key) == ("ok", "t1c", "1")


def test_a_faint_finding_needs_the_support_of_another_series():
    faint = partial(analyze, head("t1c", LEFT_BALL), ceiling=3)
    assert faint().status == faint(head("t1")).status == "ok"
    assert faint(head("flair", OEDEMA)).status == "ok"
    for other in (head("flair"), head("flair", RIGHT_BALL)):
        analysis = faint(other)
        assert analysis.status == "uncertain" and "no_tumor" in analysis.plausible
        assert "only Series 0 shows it" in analysis.reason
    assert analyze(head("t1c", LEFT_BALL), head("flair")).status == "ok"


def moved(scan, mm):
    affine = scan.affine.copy()
    affine[:3, 3] += mm
    return replace(scan, affine=affine)


@pytest.mark.parametrize("mm", [(0, 0, 0), (9, -7, 6)], ids=["still", "moved"])
def test_each_sequence_outlines_what_it_shows_on_the_grid_of_the_contrast_t1(mm):
    flair = head_scan(OEDEMA, plane="coronal", spacing=(3.5, 2.0, 2.0), sequence="flair")
    contrast = head("t1c", LEFT_BALL)
    analysis = analyze(moved(flair, mm), contrast, head("t1"))
    assert (analysis.status, analysis.mask_region) == ("ok", "core")
    assert analysis.regions.shape == contrast.pixels.shape
    np.testing.assert_array_equal(np.isin(analysis.regions, (1, 3)), analysis.mask)
    volumes = analysis.segmentation.volumes_ml
    assert volumes["core"] == pytest.approx(ball_ml(16), rel=0.15)
    assert ball_ml(22) < volumes["whole"] < ball_ml(28) and volumes["enhancing"] > 0
    centres = [np.argwhere(inside).mean(axis=0) for inside in (analysis.regions, analysis.mask)]
    assert centres[0] == pytest.approx(centres[1], abs=0.7)
    assert [one.regions for one in analysis.series] == [("core", "enhancing"), ("whole",)]
    assert analysis.series[1].matrix[:3, 3] == pytest.approx(mm, abs=3)
    assert "not needed" in dict(analysis.skipped)["Series 2"]


def test_a_region_that_no_sequence_shows_is_unknown_and_not_zero():
    for sequence, known in (("t1c", {"core", "enhancing"}), ("t1", {"core"}), ("t2", {"whole"})):
        analysis = analyze(head(sequence, LEFT_BALL))
        assert analysis.segmentation.masks.keys() == known and analysis.regions is None
    slab = cropped(head("flair", OEDEMA), 0, 4, 22)
    assert "whole" not in analyze(head("t1c", LEFT_BALL), slab).segmentation.masks


def test_a_healthy_study_of_all_sequences_has_empty_regions():
    analysis = analyze(head("t1c"), head("flair"))
    assert analysis.cleared and not analysis.regions.any()


def test_a_tumour_that_does_not_enhance_is_shown_on_the_contrast_t1_without_a_sure_type():
    analysis = pickle.loads(pickle.dumps(analyze(head("t1c"), head("flair", LEFT_BALL))))
    assert (analysis.status, analysis.sequence, analysis.mask_region) == (
        "uncertain",
        "t1c",
        "whole",
    )
    assert {*np.unique(analysis.regions)} == {0, 2} and analysis.lesions[0].side == "left"
    assert analysis.mask.flat[analysis.heatmap.argmax()]


def test_a_series_that_does_not_register_is_left_out_with_the_reason():
    analysis = analyze(head("t1c", LEFT_BALL), replace(head("flair", OEDEMA), affine=None))
    assert analysis.status == "ok" and analysis.regions is None
    assert "left out of the outlines" in dict(analysis.skipped)["Series 1"]
    alone = analyze(head("t1c"), replace(head("flair", OEDEMA), affine=None))
    assert alone.found and alone.sequence == "flair"


def test_a_concern_from_the_caller_prevents_clearing():
    concern = Concern("unread_series", "The transfer broke.")
    analysis = ball_analyzer().analyze(head("flair"), concerns=[concern])
    assert analysis.reason == "The transfer broke. A tumour cannot be ruled out."
