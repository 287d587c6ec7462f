import pickle

import numpy as np
import pytest
from PIL import Image

import tumorsense
from tests.builders.dicom import write_series, zip_folder
from tests.builders.heads import LEFT_BALL, analyze_balls, head_scan
from tests.builders.volumes import write_volume
from tumorsense.core.scan import Scan

HEAD = head_scan(LEFT_BALL, spacing=(5.0, 2.0, 2.0))


def test_every_form_of_a_picture_gives_one_result(tmp_path):
    pixels, path = HEAD.pixels[18], tmp_path / "slice.png"
    Image.fromarray(pixels).save(path)
    expected = analyze_balls(pixels)
    assert expected.label == "meningioma"
    for source in (path, str(path), path.read_bytes(), Image.fromarray(pixels)):
        np.testing.assert_array_equal(analyze_balls(source).mask, expected.mask)


def test_every_form_of_a_study_gives_one_result(tmp_path):
    folder = tmp_path / "study"
    write_series(folder, HEAD.pixels, HEAD.affine)
    archive = zip_folder(folder, tmp_path / "study.zip")
    nifti = write_volume(tmp_path / "head.nii.gz", HEAD.pixels, HEAD.affine)
    expected = analyze_balls(HEAD)
    for source in (folder, archive, archive.read_bytes(), nifti, nifti.read_bytes()):
        assert analyze_balls(source).lesions == expected.lesions


@pytest.mark.parametrize("scan", [HEAD, Scan(HEAD.pixels[18], affine=HEAD.affine)])
def test_an_analysis_can_be_sent_back_from_another_process(scan):
    analysis = analyze_balls(scan)
    copy = pickle.loads(pickle.dumps(analysis))
    assert copy.lesions == analysis.lesions and copy.mask.sum() == analysis.mask.sum() > 0


def test_the_package_analyses_with_the_bundled_model(analyzer):
    assert tumorsense.analyze(HEAD.pixels[18]).model == analyzer.model.identity
    with pytest.raises(tumorsense.ReadError):
        tumorsense.analyze(b"not a scan")


@pytest.mark.parametrize(
    ("path", "sequence", "side"),
    [
        ("brats/Brats18_CBICA_APY_1_t1ce.nii.gz", "t1c", "right"),
        ("lgg/TCGA_CS_4944_flair.nii.gz", "flair", "right"),
        ("ixi/IXI012-HH-1211_T1.nii.gz", "t1", None),
    ],
)
def test_the_bundled_model_reads_real_volumes(analyzer, data, path, sequence, side):
    analysis = analyzer.analyze(data / "volumes" / path)
    assert analysis.label == ("glioma" if side else "no_tumor")
    assert [lesion.side for lesion in analysis.lesions[:1]] == ([side] if side else [])
    assert analysis.study.whole_brain and analysis.study.sequence == sequence
    assert analysis.study.skull_stripped == path.startswith("brats")
