import csv
import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.builders.dicom import write_series
from tests.builders.heads import CENTRE, LEFT_BALL, RIGHT_BALL, analyze_balls, head_scan
from tests.builders.masks import ball_ml, paint
from tests.builders.volumes import write_volume
from tumorsense import TumorSenseError, measure_mask
from tumorsense.cli.main import app
from tumorsense.writers.nifti import mask_nifti

HEAD = head_scan(LEFT_BALL, RIGHT_BALL)
PLACE = LEFT_BALL[0]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return write_volume(tmp_path_factory.mktemp("scan") / "head.nii", HEAD.pixels, HEAD.affine)


def mask_file(folder, *balls, grid=HEAD, name="drawn.nii.gz"):
    return write_volume(folder / name, paint(grid, *balls), grid.affine)


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        ("brats", (2, 1, 4)),
        ("decathlon", (1, 2, 3)),
        ({7: "edema", 8: "necrosis", 9: "ET"}, (7, 8, 9)),
    ],
)
def test_each_region_is_measured_under_any_numbering(scan, tmp_path, labels, values):
    mask = mask_file(tmp_path, *((PLACE, r, v) for r, v in zip((26, 20, 12), values, strict=True)))
    result = measure_mask(scan, mask, labels)
    whole, core, enhancing = map(ball_ml, (26, 20, 12))
    expected = {"total": whole, "whole": whole, "core": core, "enhancing": enhancing}
    expected |= {"oedema": whole - core, "non_enhancing_core": core - enhancing}
    assert result.volumes_ml == pytest.approx(expected, rel=0.03)
    (lesion,) = result.lesions
    assert (lesion.side, lesion.rano_region, lesion.measurable) == ("left", "enhancing", True)
    assert lesion.centre_mm == pytest.approx(CENTRE + PLACE, abs=0.3)
    assert (lesion.longest_mm, lesion.rano_long_mm) == pytest.approx((40, 24), abs=2)
    assert lesion.rano_product_mm2 == pytest.approx(24 * 24, rel=0.1)


def test_ambiguous_values_ask_for_labels(scan, tmp_path):
    mask = mask_file(tmp_path, (PLACE, 20, 1), (PLACE, 15, 2), (PLACE, 10, 3))
    with pytest.raises(TumorSenseError, match="--labels brats"):
        measure_mask(scan, mask)


def test_a_binary_mask_on_another_grid_is_resampled_and_claims_no_region(scan, tmp_path):
    other = head_scan(plane="sagittal", spacing=(3, 1.5, 1.5), tilt=20)
    result = measure_mask(scan, mask_file(tmp_path, (*LEFT_BALL, 1), grid=other, name="m.nrrd"))
    assert result.volumes_ml["total"] == pytest.approx(ball_ml(16), rel=0.03)
    assert (result.volumes_ml["core"], result.mask_region, result.warnings) == (None, None, ())
    assert result.lesions[0].centre_mm == pytest.approx(CENTRE + PLACE, abs=0.5)


@pytest.mark.parametrize("shift", [400, 44])
def test_a_mask_that_leaves_the_scan_is_an_error_or_says_how_much_was_lost(scan, tmp_path, shift):
    affine = HEAD.affine.copy()
    affine[0, 3] += shift
    mask = write_volume(tmp_path / "m.nii", paint(HEAD, (*LEFT_BALL, 1)), affine)
    if shift == 44:
        assert "outside the scan" in measure_mask(scan, mask).warnings[0]
    else:
        with pytest.raises(TumorSenseError, match="does not overlap"):
            measure_mask(scan, mask)


def test_an_empty_mask_measures_zero(scan, tmp_path):
    result = measure_mask(scan, mask_file(tmp_path))
    assert (result.volumes_ml["total"], result.lesions) == (0, ())


def test_the_models_own_mask_measures_as_the_model_reported(scan, tmp_path):
    analysis = analyze_balls(scan)
    (tmp_path / "own.nii.gz").write_bytes(mask_nifti(analysis))
    result = measure_mask(scan, tmp_path / "own.nii.gz", "1=core")
    assert len(result.lesions) == 2 and result.lesions == analysis.lesions
    assert result.volumes_ml == analysis.segmentation.volumes_ml


def run(*arguments):
    return CliRunner().invoke(app, ["measure", *map(str, arguments)], catch_exceptions=False)


def test_the_command_keeps_one_row_for_each_scan_and_mask(scan, tmp_path):
    table, options = tmp_path / "sizes.csv", ("--csv", tmp_path / "sizes.csv", "--json")
    first = mask_file(tmp_path, (PLACE, 16, 1), name="=a.nii")
    run(scan, "--mask", first, *options)
    run(scan, "--mask", mask_file(tmp_path, (PLACE, 12, 1), name="b.nii"), *options)
    (line,) = run(
        scan, "--mask", mask_file(tmp_path, (PLACE, 20, 1), name="=a.nii"), *options
    ).stdout.splitlines()
    assert json.loads(line)["volumes_ml"]["total"] == pytest.approx(ball_ml(20), rel=0.03)
    with table.open(newline="") as file:
        totals = [float(row["total_ml"]) for row in csv.DictReader(file)]
    assert totals == pytest.approx([ball_ml(20), ball_ml(12)], rel=0.03)

    noted = "".join(f"note,{row}\r\n" for row in table.read_text().splitlines())
    table.write_bytes(noted.encode("utf-8-sig"))
    run(scan, "--mask", first, *options)
    assert table.read_bytes() == noted.encode()

    table.write_text("my,own\n1,2\n")
    refused = run(scan, "--mask", first, *options)
    assert refused.exit_code == 1 and "Choose another name" in refused.stderr
    assert table.read_text() == "my,own\n1,2\n"


def test_the_files_of_a_dicom_study_name_no_patient(tmp_path):
    head = head_scan(LEFT_BALL, spacing=(6, 3, 3))
    write_series(tmp_path / "Quillfeather", head.pixels, head.affine)
    mask = mask_file(tmp_path, (*LEFT_BALL, 1), name="Quillfeather.nii")
    result = run(tmp_path / "Quillfeather", "--mask", mask, "--out", tmp_path / "out")
    assert "Lesions of the tumour: 1" in result.stdout
    files = sorted((tmp_path / "out").iterdir())
    assert [path.name.rpartition("_")[2] for path in files] == [
        "figure.png",
        "lesions.csv",
        "mask.nii.gz",
    ]
    assert not any(b"Quill" in path.name.encode() + path.read_bytes() for path in files)


def test_a_picture_gives_lesions_and_says_why_it_has_no_sizes(tmp_path):
    Image.fromarray(HEAD.pixels[46]).save(tmp_path / "slice.png")
    Image.fromarray(paint(HEAD, (*LEFT_BALL, 255))[46].astype(np.uint8)).save(tmp_path / "m.png")
    result = run(tmp_path / "slice.png", "--mask", tmp_path / "m.png", "--out", tmp_path / "out")
    assert "Lesions of the tumour: 1" in result.stdout and "no geometry" in result.stderr


def test_a_mask_of_countless_specks_is_refused_before_it_is_measured(scan, tmp_path):
    specks = np.zeros(HEAD.pixels.shape, np.uint8)
    specks[::4, ::4, ::4] = 1
    with pytest.raises(TumorSenseError, match="separate parts"):
        measure_mask(scan, write_volume(tmp_path / "noise.nii", specks, HEAD.affine))


@pytest.mark.parametrize("labels", [{1: "tumor", 2: "tumor"}, "1=lesion,2=metastasis,3=cavity"])
def test_values_that_are_just_called_tumour_claim_no_region(scan, tmp_path, labels):
    result = measure_mask(scan, mask_file(tmp_path, (*LEFT_BALL, 1), (*RIGHT_BALL, 2)), labels)
    expected = ball_ml(LEFT_BALL[1]) + ball_ml(RIGHT_BALL[1])
    assert result.volumes_ml["total"] == pytest.approx(expected, rel=0.03)
    assert (result.mask_region, len(result.lesions)) == (None, 2)


def test_what_is_no_mask_gives_no_volume(scan, tmp_path):
    shades = np.random.default_rng(0).integers(0, 900, HEAD.pixels.shape) * (HEAD.pixels > 0)
    negative = -paint(HEAD, (*LEFT_BALL, 1)).astype(int)
    for values, cause in ((shades, "looks like a scan"), (negative, "only negative")):
        mask = write_volume(tmp_path / "m.nii", values.astype(np.int16), HEAD.affine)
        with pytest.raises(TumorSenseError, match=cause):
            measure_mask(scan, mask)
