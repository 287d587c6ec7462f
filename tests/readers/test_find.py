import io
import os
import pickle
import tempfile
import threading
import warnings
import zipfile

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from tests.builders.dicom import make_series, save, write_series, zip_folder
from tests.builders.volumes import phantom
from tumorsense.core.errors import ReadError
from tumorsense.readers.discovery import walk
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.uploads import uploaded_items
from tumorsense.readers.quiet import quiet
from tumorsense.readers.read import open_exam, read_scan

VOLUME = phantom((4, 48, 40))
Image.fromarray(VOLUME[2]).save(_stream := io.BytesIO(), "PNG")
PNG = _stream.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def found(root, *paths, **options):
    items = find_items([root / path for path in paths] or [root], **options)
    return [(os.path.relpath(item.name, root), item.kind) for item in items]


def test_a_folder_gives_its_scans_in_order_and_reports_the_rest(tmp_path):
    files = {"b.png": PNG, "a/noext": PNG, "bad.jpg": b"", "notes.txt": b"Comment = hello"}
    write(tmp_path, files | {".DS_Store": b"x", "._b.png": b"x", "out/c.png": PNG})
    skipped = []
    assert found(tmp_path, exclude=[tmp_path / "out"], on_skip=skipped.append) == [
        ("b.png", "picture"),
        ("bad.jpg", "error"),
        ("a/noext", "picture"),
    ]
    assert skipped == [(str(tmp_path / "notes.txt"), "It is not an image in a supported format.")]


def test_nothing_comes_twice_or_hangs_for_links_pipes_or_repeated_paths(tmp_path):
    write(tmp_path, {"a/1.png": PNG})
    (tmp_path / "a/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "a/pipe")
    assert found(tmp_path) == [("a/1.png", "picture")]
    assert found(tmp_path, "a/1.png", "a/../a/1.png") == [("a/1.png", "picture")]


def test_a_file_that_is_named_beside_its_folder_comes_once_with_no_error(tmp_path):
    write(tmp_path, {"a/1.png": PNG})
    assert found(tmp_path, "a", "a/1.png") == [("a/1.png", "picture")]


@pytest.mark.parametrize(("name", "cause"), [("none", "does not exist"), (".", "holds no pic")])
def test_a_path_with_no_scan_gets_a_cause(tmp_path, name, cause):
    with pytest.raises(ReadError, match=cause):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_messy_folder_gives_one_item_for_each_study(tmp_path, as_zip):
    root = tmp_path / "export"
    first = make_series(VOLUME)
    save(root / "x", first[:2])
    save(root / "y", first[2:])
    write_series(root / "x", VOLUME + 1, PatientID="other")
    write_series(root / "y", VOLUME + 2, StudyInstanceUID="1.2.9")
    (raw,) = make_series(VOLUME[0], SOPClassUID=uid.RawDataStorage, SeriesNumber=9)
    del raw.Rows, raw.Columns, raw.PixelData
    save(root, [raw])
    write(root, {"README": b"viewer", "__MACOSX/x/._IM0000": b"x"})
    source = zip_folder(root, tmp_path / "a.zip") if as_zip else root
    items = pickle.loads(pickle.dumps(list(find_items([source]))))
    scans = [read_scan(item) for item in items]
    assert len({scan.name for scan in scans}) == 3
    for offset, scan in enumerate(scans):
        np.testing.assert_array_equal(scan.pixels, VOLUME + offset)
    assert [one.what for one in scans[0].skipped] == ["Series 9", "1 file"]
    with pytest.raises(ReadError, match="holds 3 studies"):
        read_scan(source)


def test_a_study_is_read_past_the_pictures_of_a_viewer_beside_it(tmp_path):
    write_series(tmp_path / "DICOM", VOLUME)
    scan = read_scan(write(tmp_path, {"viewer/logo.png": PNG}))
    assert scan.pixels.shape == VOLUME.shape
    assert scan.skipped == (("1 file", "It is a picture, not part of the study."),)


def test_a_stray_file_is_told_of_once_by_its_study_or_else_to_the_caller(tmp_path):
    write_series(tmp_path / "a", VOLUME)
    write_series(tmp_path / "b", VOLUME, PatientID="other")
    write(tmp_path, {"a/notes.txt": b"x", "README": b"x"})
    told = []
    listed = [item.skipped for item in find_items([tmp_path], on_skip=told.append)]
    assert [[one.what for one in each] for each in (*listed, told)] == [
        [str(tmp_path / "a/notes.txt")],
        [],
        ["1 file"],
    ]


def test_dicom_files_named_one_by_one_make_one_study(tmp_path):
    (item,) = find_items(write_series(tmp_path, VOLUME))
    np.testing.assert_array_equal(read_scan(item).pixels, VOLUME)


def test_a_dicomdir_tree_gives_its_studies(data):
    items = list(find_items([data / "dicom/pydicom_dicomdir/DICOMDIR"]))
    assert (len(items), sum(len(item.files) for item in items)) == (6, 31)
    assert sum(open_exam(item).refusal == "It is CT, not MRI." for item in items) == 2


def test_no_zip_member_is_written_anywhere_whatever_its_name(tmp_path):
    names = ["../up.png", str(tmp_path / "absolute.png"), "a\\..\\..\\back.png"]
    write(tmp_path, {"in/a.zip": zipped(dict.fromkeys(names, PNG))})
    scans = [read_scan(item) for item in find_items([tmp_path / "in/a.zip"])]
    assert [scan.pixels.shape for scan in scans] == [(48, 40)] * 3
    assert not any(".." in scan.name for scan in scans)
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "a.zip"]


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("MAX_ZIP_FILES", 29, "more than 29 files"), ("MAX_ZIP_BYTES", 9999, "unpacks to more")],
)
def test_a_zip_past_a_limit_is_refused(monkeypatch, limit, value, cause):
    monkeypatch.setattr(walk, limit, value)
    with pytest.raises(ReadError, match=cause):
        read_scan(zipped({f"{number}.png": PNG for number in range(30)}))


def with_password_flag(content):
    changed = bytearray(content)
    changed[content.rindex(b"PK\x01\x02") + 8] |= 1
    return changed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.png": PNG})[:-30], "cut off"),
        (zipped({"a.png": PNG}, zipfile.ZIP_STORED).replace(b"IEND", b"IENX"), "damaged"),
        (zipped({}), "holds no pictures"),
        (zipped({"a.zip": zipped({"a.png": PNG})}), "zip inside a zip"),
        (zipped({"a.png": PNG}, zipfile.ZIP_BZIP2), "unsupported compression"),
        (with_password_flag(zipped({"a.png": PNG})), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_that_cannot_be_read_gets_a_cause(content, cause):
    with pytest.raises(ReadError, match=cause):
        read_scan(content)


def test_uploads_are_grouped_and_leave_nothing_on_disk(tmp_path, monkeypatch):
    slices = [path.read_bytes() for path in write_series(tmp_path / "source", VOLUME)]
    (private := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(private))
    uploads = [("a.png", PNG), ("a.png", PNG), ("../../b.png", PNG), ("empty.jpg", b"")]
    uploads += [(f"study/{number}", content) for number, content in enumerate(slices)]
    with uploaded_items((name, io.BytesIO(content)) for name, content in uploads) as items:
        assert [item.name for item in items] == [
            "a.png",
            "a.png (2)",
            "b.png",
            "empty.jpg",
            "study",
        ]
        np.testing.assert_array_equal(read_scan(items[-1]).pixels, VOLUME)
    assert not list(private.iterdir())


def test_threads_that_read_at_once_leave_the_warning_filters_as_they_were():
    before = list(warnings.filters)
    entered, may_leave = threading.Event(), threading.Event()

    def outlast():
        with quiet():
            entered.set()
            may_leave.wait()

    with quiet():
        (thread := threading.Thread(target=outlast)).start()
        entered.wait()
    may_leave.set()
    thread.join()
    assert warnings.filters == before
