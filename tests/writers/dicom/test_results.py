import io
import json
import shutil
import subprocess
import sysconfig
from dataclasses import replace
from datetime import datetime

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from tests.builders.dicom import STUDY_UID, make_enhanced, make_series, save
from tests.builders.heads import analyze_balls
from tests.builders.programs import run
from tests.builders.results import CLEAR, MASK, PIXELS, PROBABILITIES, make_analysis
from tests.builders.volumes import make_affine
from tumorsense.core.segmentation import Segmentation
from tumorsense.core.study import SeriesRead
from tumorsense.core.wording import DISCLAIMER
from tumorsense.readers.dicom.headers import is_own_output
from tumorsense.readers.read import open_exam, read_scan
from tumorsense.writers.dicom import capture
from tumorsense.writers.dicom.results import dicom_files, dicom_results

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")

AXIAL = make_affine()
PATIENT_AND_STUDY = [
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "AccessionNumber",
    "ReferringPhysicianName",
    "FrameOfReferenceUID",
    "SliceThickness",
]
NOWHERE = {"ImagePositionPatient": None, "FrameOfReferenceUID": None}
REFUSED = {"status": "refused", "label": None, "probabilities": {}, "study": None}
DOUBT = {"status": "uncertain", "plausible": ("no_tumor", "glioma"), "reason": "Not sure."}
REGIONS = np.zeros(MASK.shape, np.uint8)
REGIONS[:5, 2:12, 1:10] = 2
REGIONS[MASK] = 1
REGIONS[1:3, 4:7, 3:7] = 3
EARLIER = ("1.2.826.0.1.3680043.8.498.77", "1.2.826.0.1.3680043.8.498.78")


def analysis_of(tags=None, without=(), **fields):
    series = make_series(PIXELS, AXIAL, **tags or {})
    for image in series:
        for keyword in without:
            del image[keyword]
    return make_analysis(series, AXIAL, **fields)


def enhanced_analysis():
    """Slices are frames 6 to 1 of an object that also holds a second echo."""
    series = make_series(PIXELS, AXIAL)
    enhanced = make_enhanced(series[::-1] + series)
    return make_analysis([(enhanced, 6 - index) for index in range(6)], AXIAL)


def regions_analysis():
    analysis = analysis_of()
    masks = {"whole": REGIONS > 0, "core": MASK, "enhancing": REGIONS == 3}
    return replace(analysis, segmentation=Segmentation(analysis.scan, masks, "core"))


def gapped_analysis():
    series = make_series(PIXELS, AXIAL)
    return make_analysis([*series[:2], None, *series[3:]], AXIAL)


def read(analysis):
    return {name: pydicom.dcmread(io.BytesIO(data)) for name, data in dicom_files(analysis).items()}


def groups_of(files):
    """Return each measurement group's items by their names, in the report's order."""
    found = [
        item
        for item in files["report.dcm"].ContentSequence
        if concept(item) == "Imaging Measurements"
    ]
    groups = [group for container in found for group in container.ContentSequence]
    return [{concept(item): item for item in group.ContentSequence} for group in groups]


def concept(item):
    return item.ConceptNameCodeSequence[0].CodeMeaning


def values(group):
    numbers = {
        key: item.MeasuredValueSequence[0] for key, item in group.items() if item.ValueType == "NUM"
    }
    return {
        key: (n.NumericValue, n.MeasurementUnitsCodeSequence[0].CodeValue)
        for key, n in numbers.items()
    }


def evaluations(files, *names):
    items = [
        item
        for item in files["report.dcm"].ContentSequence[-1].ContentSequence
        if concept(item) in names
    ]
    return [item.get("TextValue") or item.ConceptCodeSequence[0].CodeValue for item in items]


def words(files):
    return evaluations(files, "Conclusion", "Comment")


def dcmqi(tool, *arguments):
    program = shutil.which(tool, path=sysconfig.get_path("scripts")) or pytest.skip("needs dcmqi")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True, timeout=300)


def frame_sources(segmentation):
    frames = segmentation.PerFrameFunctionalGroupsSequence
    return [frame.DerivationImageSequence[0].SourceImageSequence[0] for frame in frames]


CASES = {
    "tumour": analysis_of,
    "regions": regions_analysis,
    "no tumour": lambda: analysis_of(**CLEAR),
    "uncertain": lambda: analysis_of(**CLEAR | DOUBT),
    "refused": lambda: analysis_of(**REFUSED, reason="It is CT."),
    "no outlines": lambda: analysis_of(outlines=False),
    "enhanced": enhanced_analysis,
    "missing slice": gapped_analysis,
    "lone slice": lambda: make_analysis(make_series(PIXELS[2], AXIAL), AXIAL),
    "lone slice without geometry": lambda: make_analysis(make_series(PIXELS[2], **NOWHERE), None),
    "volume without geometry": lambda: make_analysis(make_series(PIXELS, **NOWHERE), None),
    "non-ASCII": lambda: analysis_of({"PatientName": "Müller^Zoë"}, model="modèle\\" * 20),
    "empty tags": lambda: analysis_of(dict.fromkeys(PATIENT_AND_STUDY)),
    "missing tags": lambda: analysis_of(without=PATIENT_AND_STUDY),
    "missing UIDs": lambda: analysis_of(
        without=["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"]
    ),
    "nonsense tags": lambda: analysis_of(
        {"PatientBirthDate": "ANON", "PatientSex": "U", "PatientIdentityRemoved": "YES"}
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_objects_satisfy_dciodvfy_and_dcmtk(case, tmp_path):
    files = dicom_files(CASES[case]())
    for name in files.keys() & {"segmentation.dcm", "overlay-0001.dcm", "report.dcm"}:
        (tmp_path / name).write_bytes(files[name])
        verdict = run("dciodvfy", tmp_path / name)
        assert [line for line in verdict.stdout.splitlines() if "Error" in line] == [], name
        assert verdict.returncode == 0
        reader = ["dsrdump"] if name == "report.dcm" else ["dcm2pnm", "--no-output"]
        verdict = run(*reader, tmp_path / name)
        assert verdict.returncode == 0
        assert [line for line in verdict.stdout.splitlines() if line.startswith("E:")] == []
    assert "report.dcm" in files


@pytest.mark.parametrize("step", [4, -4])
@pytest.mark.parametrize(("plane", "tilt"), [("axial", 0), ("sagittal", 0), ("coronal", 25)])
def test_segmentation_reads_back_voxel_for_voxel(plane, tilt, step):
    affine = make_affine(plane, (step, 2.0, 1.5), tilt=tilt)
    series = make_series(PIXELS, affine)
    stored = read(make_analysis(series, affine))["segmentation.dcm"]
    segmentation = hd.seg.Segmentation.from_dataset(stored)

    by_source = segmentation.get_pixels_by_source_instance([each.SOPInstanceUID for each in series])
    np.testing.assert_array_equal(by_source[..., 0], MASK)

    volume = segmentation.get_volume(combine_segments=True)
    millimetres = volume.map_indices_to_reference(np.argwhere(volume.array))
    voxels = (millimetres - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
    np.testing.assert_allclose(voxels, voxels.round(), atol=1e-4)
    assert sorted(voxels.round().tolist()) == np.argwhere(MASK).tolist()
    assert stored.FrameOfReferenceUID == series[0].FrameOfReferenceUID


def test_uneven_slices_as_the_reader_gives_them_keep_their_own_positions(tmp_path):
    series = make_series(PIXELS, AXIAL)
    for image, height in zip(series, (0, 4, 8, 13.7, 19.4, 25.1), strict=True):
        image.ImagePositionPatient[2] = height
    series[3].ImageOrientationPatient[1] = 1e-6
    save(tmp_path, series[::-1])
    stored = read(analysis_of(scan=read_scan(tmp_path)))["segmentation.dcm"]
    slices = {image.SOPInstanceUID: index for index, image in enumerate(series)}
    order = [slices[source.ReferencedSOPInstanceUID] for source in frame_sources(stored)]
    np.testing.assert_array_equal(stored.pixel_array, MASK[order])
    for index, frame in zip(order, stored.PerFrameFunctionalGroupsSequence, strict=True):
        assert (
            frame.PlanePositionSequence[0].ImagePositionPatient
            == series[index].ImagePositionPatient
        )


def test_a_study_refused_from_its_header_gets_a_report(tmp_path):
    save(tmp_path, make_series(PIXELS, Modality="CT"))
    files = read(analyze_balls(tmp_path))
    assert files["report.dcm"].StudyInstanceUID == STUDY_UID
    assert "CT" in words(files)[1]


def test_results_beside_their_source_are_not_taken_for_a_series(tmp_path):
    analysis = CASES["lone slice"]()
    save(tmp_path, dicom_results(analysis))
    assert open_exam(tmp_path).refusal
    save(tmp_path, [analysis.scan.dicom[0].header])
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, PIXELS[2])


def test_enhanced_frames_are_referenced_by_number():
    analysis = enhanced_analysis()
    files = read(analysis)
    stored = files["segmentation.dcm"]
    uid = analysis.scan.dicom[0].header.SOPInstanceUID
    pixels = hd.seg.Segmentation.from_dataset(stored).get_pixels_by_source_frame(
        uid, [6, 5, 4, 3, 2, 1]
    )
    np.testing.assert_array_equal(pixels[..., 0], MASK)
    assert [each.ReferencedSOPInstanceUID for each in stored.SourceImageSequence] == [uid]
    (image,) = groups_of(files)[0]["Long axis"].ContentSequence[0].ContentSequence
    assert image.ReferencedSOPSequence[0].ReferencedFrameNumber in (3, 4, 5)


def test_a_filled_in_slice_gets_no_frame_and_is_reported():
    analysis = gapped_analysis()
    files = read(analysis)
    slices = {s.header.SOPInstanceUID: i for i, s in enumerate(analysis.scan.dicom) if s}
    stored = files["segmentation.dcm"]
    order = [slices[source.ReferencedSOPInstanceUID] for source in frame_sources(stored)]
    assert sorted(order) == [0, 1, 3, 4, 5]
    np.testing.assert_array_equal(stored.pixel_array, MASK[order])
    assert "Missing slices, which were filled in from their neighbours: 1." in words(files)


@pytest.mark.parametrize("case", ["lone slice", "lone slice without geometry"])
def test_a_lone_slice_has_one_frame_and_no_volume(case):
    files = read(CASES[case]())
    np.testing.assert_array_equal(files["segmentation.dcm"].pixel_array, MASK[2])
    sized = [["Long axis", "Short axis"]] if case == "lone slice" else []
    assert [list(values(group)) for group in groups_of(files)] == sized


def test_report_holds_the_finding_probabilities_and_measurements():
    files = read(analysis_of())
    (group,) = groups_of(files)
    assert files["report.dcm"].ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert evaluations(files, "Finding", "Result status") == [codes.SCT.Neoplasm.value, "ok"]
    assert evaluations(files, "Probability of glioma") == [f"{PROBABILITIES['glioma']:.4f}"]
    assert values(group)["Volume"] == (1.04, "cm3")
    assert "Lesion 1: right, 0.976 mL, 12.8 x 8 mm." in words(files)
    assert words(files)[0] == "Tumour found, most like glioma"
    assert words(files).count(DISCLAIMER) == 1


@pytest.mark.parametrize("case", ["tumour", "regions", "enhanced", "missing slice"])
def test_each_segment_has_one_group_with_the_same_numbers_and_coordinates_for_each(case):
    files = read(CASES[case]())
    stored, groups = files["segmentation.dcm"], groups_of(files)
    for segment, group in zip(stored.SegmentSequence, groups, strict=True):
        (reference,) = group["Referenced Segment"].ReferencedSOPSequence
        assert reference.ReferencedSOPInstanceUID == stored.SOPInstanceUID
        assert reference.ReferencedSegmentNumber == segment.SegmentNumber
        assert segment.TrackingUID == group["Tracking Unique Identifier"].UID
        assert list(values(group)) == ["Volume", "Long axis", "Short axis"]
        for key, (value, unit) in values(group).items():
            (shape,) = group[key].ContentSequence
            assert (shape.ValueType, shape.ContentSequence[0].ValueType) == ("SCOORD", "IMAGE")
            if unit == "mm":
                start, end = np.reshape(shape.GraphicData, (2, 2))
                assert np.linalg.norm(end - start) * 2 == pytest.approx(value, abs=0.1)


def test_the_axes_lie_on_their_segment_in_the_image_that_they_name():
    analysis = regions_analysis()
    slices = [source.header.SOPInstanceUID for source in analysis.scan.dicom]
    for number, group in enumerate(groups_of(read(analysis)), 1):
        (shape,) = group["Long axis"].ContentSequence
        image = shape.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        start, end = np.reshape(shape.GraphicData, (2, 2))
        columns, rows = np.linspace(start, end, 9)[2:-2].astype(int).T
        assert (REGIONS[slices.index(image), rows, columns] == number).all()


def test_dcmqi_reads_back_each_region_and_its_volume(tmp_path):
    for name, content in dicom_files(regions_analysis()).items():
        (tmp_path / name).write_bytes(content)
    dcmqi(
        "tid1500reader",
        "--inputDICOM",
        tmp_path / "report.dcm",
        "--outputMetadata",
        tmp_path / "sr.json",
    )
    dcmqi(
        "segimage2itkimage",
        "--inputDICOM",
        tmp_path / "segmentation.dcm",
        "--outputDirectory",
        tmp_path,
    )
    groups = json.loads((tmp_path / "sr.json").read_text())["Measurements"]
    assert [each["TrackingIdentifier"] for each in groups] == [
        "Non-enhancing core",
        "Oedema",
        "Enhancing tumour",
    ]
    for number, group in enumerate(groups, 1):
        volume = group["measurementItems"][0]
        assert (group["ReferencedSegment"], volume["quantity"]["CodeMeaning"]) == (number, "Volume")
        assert float(volume["value"]) == pytest.approx((number == REGIONS).sum() * 0.016)
        stored = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / f"{number}.nrrd"))
        np.testing.assert_array_equal(stored > 0, number == REGIONS)


def test_a_newer_report_names_the_one_that_it_replaces_and_the_series_that_it_read(tmp_path):
    series = [SeriesRead(f"Series {n} (T2, axial)", str(n), "t2", "t2", 0.0) for n in (4, 7)]
    analysis = analysis_of(**CLEAR, series=tuple(series))
    first, revised = dicom_results(analysis)[-1], dicom_results(analysis, None, [EARLIER])[-1]
    (listed,) = revised.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert (
        listed.SeriesInstanceUID,
        listed.ReferencedSOPSequence[0].ReferencedSOPInstanceUID,
    ) == EARLIER
    assert revised.SOPInstanceUID != first.SOPInstanceUID
    files = {"report.dcm": revised}
    assert any("replaces" in text and EARLIER[1] in text for text in words(files))
    assert evaluations(files, "Series read") == [each.label for each in series]
    assert (
        dicom_results(replace(analysis, series=series[:1]))[-1].SOPInstanceUID
        != first.SOPInstanceUID
    )
    revised.save_as(tmp_path / "report.dcm", enforce_file_format=True)
    assert "Error" not in run("dciodvfy", tmp_path / "report.dcm").stdout


def test_no_tumour_gives_an_empty_segmentation_and_one_overlay():
    files = read(CASES["no tumour"]())
    assert list(files) == ["segmentation.dcm", "overlay-0001.dcm", "report.dcm"]
    assert not files["segmentation.dcm"].pixel_array.any()
    assert (groups_of(files), evaluations(files, "Finding")) == ([], ["no_tumor"])


def test_a_doubt_is_never_coded_as_no_tumour():
    files = read(CASES["uncertain"]())
    assert evaluations(files, "Finding") == [codes.SCT.IndeterminateResult.value]
    assert words(files)[:2] == ["Uncertain: no tumour or glioma", "Not sure."]


def test_a_refusal_is_a_report_with_its_reason():
    files = read(CASES["refused"]())
    assert list(files) == ["report.dcm"]
    assert words(files) == ["Not analysed", "It is CT.", DISCLAIMER]
    assert groups_of(files) == []


def test_a_model_without_outlines_gives_overlays_and_no_segmentation():
    files = read(CASES["no outlines"]())
    assert list(files) == [*(f"overlay-000{n}.dcm" for n in range(1, 5)), "report.dcm"]
    assert "This model draws no outline." in words(files)


def test_overlays_show_the_outlined_slices_as_research_output():
    analysis = analysis_of()
    overlays = [each for each in dicom_results(analysis) if each.Modality == "OT"]
    assert [each.SourceImageSequence[0].ReferencedSOPInstanceUID for each in overlays] == [
        analysis.scan.dicom[index].header.SOPInstanceUID for index in (1, 2, 3, 5)
    ]
    for overlay in overlays:
        assert "research only" in overlay.SeriesDescription
        assert overlay.ImageComments == DISCLAIMER
        red, _, blue = np.moveaxis(overlay.pixel_array.astype(int), -1, 0)
        assert (blue - red > 200).sum() > 50  # The cyan outline.


def test_a_capped_overlay_series_keeps_each_lesion(monkeypatch):
    monkeypatch.setattr(capture, "MOST_IMAGES", 3)
    analysis = analysis_of()
    overlays = [each for each in dicom_results(analysis) if each.Modality == "OT"]
    shown = {each.SourceImageSequence[0].ReferencedSOPInstanceUID for each in overlays}
    assert len(shown) == 3
    assert shown > {analysis.scan.dicom[index].header.SOPInstanceUID for index in (2, 5)}


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Иванова"),
        ("ISO_IR 192", "王^小東"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
    ],
)
def test_every_object_joins_the_patient_and_study(character_set, name):
    tags = {"SpecificCharacterSet": character_set, "PatientName": name}
    for result in read(analysis_of(tags, **CLEAR)).values():
        assert (result.PatientName, result.PatientID) == (name, "P-0001")
        assert (result.StudyInstanceUID, result.AccessionNumber) == (STUDY_UID, "A1")
        assert is_own_output(result)


def test_a_repeat_gives_the_same_bytes_whatever_the_file_name():
    analysis = analysis_of()
    moved = replace(analysis, scan=replace(analysis.scan, name="elsewhere"))
    assert dicom_files(analysis) == dicom_files(moved)


def test_another_model_answer_or_set_of_images_gets_other_uids():
    analysis = analysis_of(**CLEAR)
    fewer = replace(analysis.scan, dicom=(*analysis.scan.dicom[:4], None, analysis.scan.dicom[5]))
    changes = [{}, {"model": "other"}, DOUBT, {"scan": fewer}]
    results = [each for change in changes for each in dicom_results(replace(analysis, **change))]
    assert len({uid for r in results for uid in (r.SOPInstanceUID, r.SeriesInstanceUID)}) == 24


def test_the_time_of_making_is_recorded_and_changes_no_uid():
    analysis = CASES["refused"]()
    (plain,), (dated,) = dicom_results(analysis), dicom_results(analysis, datetime(2030, 5, 6, 7))
    assert (plain.ContentDate, dated.ContentDate) == ("20240102", "20300506")
    assert plain.SOPInstanceUID == dated.SOPInstanceUID


def test_a_scan_that_is_not_dicom_gives_nothing():
    analysis = analysis_of()
    assert dicom_files(replace(analysis, scan=replace(analysis.scan, dicom=()))) == {}
