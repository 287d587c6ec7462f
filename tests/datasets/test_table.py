from unicodedata import normalize

import pytest

from tumorsense.core.errors import DataError
from tumorsense.datasets.load import load_dataset
from tumorsense.datasets.rows import Row

CLEAN = """\
path,label,mask,patient,source,sequence,split
scans/a.png,glioma,masks/a.png,7,Zürich,t1c,train
scans/Müller b.png,no_tumor,,P-2,,,val
"""
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows code page": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "separate accents": normalize("NFD", CLEAN).encode(),
    "semicolons": f"sep=;\n{CLEAN}".replace(",", ";").encode(),
    "title and empty rows": f'Our scans, 5" film\n\n{CLEAN}\n,,,,,,\n  \n'.encode(),
    "header repeated": (CLEAN + CLEAN.splitlines()[0]).encode(),
    "capitals": CLEAN.replace("path,label", "PATH , Label").replace("scans/", "Scans/").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "another computer": CLEAN.replace("\nscans/", "\nD:\\Ann\\set\\scans\\")
    .replace("masks/", "D:\\Ann\\set\\masks\\")
    .encode(),
    "other words": CLEAN.replace("path,label,mask,patient", "File name,Class,Mask path,Patient ID")
    .replace("no_tumor", "No Tumour")
    .replace("t1c,train", "T1+C,Training")
    .encode(),
    "pandas": CLEAN.replace(",7,", ",7.0,").replace(",,P-2,,,", ",nan,P-2,NA,#N/A,").encode(),
}


@pytest.fixture
def table(tmp_path):
    for name in ("scans/a.png", "scans/Müller b.png", "masks/a.png", "=a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def write(content):
        (tmp_path / "t.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(table, tmp_path, way):
    assert load_dataset(table(SAVED[way])) == [
        Row(
            tmp_path / "scans/a.png",
            "glioma",
            tmp_path / "masks/a.png",
            "7",
            "Zürich",
            "t1c",
            "train",
        ),
        Row(tmp_path / "scans/Müller b.png", "no_tumor", patient="P-2", split="val"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_names_that_are_no_words_do_not_hide_the_encoding(table, encoding):
    rows = load_dataset(table(("path,label,source\n" + "=a.png,no,é_ÉéÈè\n" * 30).encode(encoding)))
    assert {row.source for row in rows} == {"é_ÉéÈè"}


def test_only_path_and_label_are_required(table, tmp_path):
    assert load_dataset(table("note,label,path\nx,yes,'=a.png")) == [
        Row(tmp_path / "=a.png", "tumor")
    ]


def test_every_fault_is_named_with_its_spreadsheet_row(table):
    lines = "Title\npath,label,mask,split\n\nscans/a.png,meningoma\nscans/z.png,glioma\n"
    lines += "scans/a.png,glioma,masks/z.png\nscans/a.png,glioma,,fold1\n,glioma\n"
    with pytest.raises(DataError) as raised:
        load_dataset(table(lines))
    for fault in (
        "row 4: 'meningoma' looks like a slip for meningioma",
        "Row 5: scans/z.png does not exist",
        "Row 6: masks/z.png does not exist",
        "Row 7: 'fold1' is not a known split",
        "Row 8: the path is empty",
    ):
        assert fault in str(raised.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        (bytes(range(256)) * 9, "not text in a known encoding"),
        ("path,kind\nscans/a.png,glioma", "no label column among 'path', 'kind'"),
        ("path,label\n", "no rows"),
        ("path,label\nscans/a.png,NA\n=a.png,NA", "row 2 and 1 more: 'NA' is no label"),
        ("image,label\nscans/a.png,masks/a.png", "is a file, not a label"),
        ("path,label,region\n=a.png,no,core\n=a.png,no,hole", "'hole' is not a known region"),
        ("path,label\n" + "".join(f"{n},glioma\n" for n in range(40)), "40 problems in all"),
        ("path,label,patient\nscans/a.png,glioma,Doe, J", "row 2: it has more cells"),
        ('path,label,note\nscans/a.png,glioma,"big\nscans/a.png,no,x', "row 2: a quotation mark"),
        ("path,class,diagnosis\nscans/a.png,no,no", "'class' and 'diagnosis' could each be"),
        ("path,label\nC:\\set\\scans\\a.png,no\nC:\\set\\other\\scans\\a.png,no", "row 3: C:"),
    ],
)
def test_an_unusable_table_gets_its_cause(table, content, cause):
    with pytest.raises(DataError, match=cause):
        load_dataset(table(content))


@pytest.mark.parametrize(
    ("name", "advice"), [("t.xlsx", "as CSV"), ("t.zip", "Unzip"), ("t.png", "one scan")]
)
def test_other_files_get_advice(tmp_path, name, advice):
    (tmp_path / name).touch()
    with pytest.raises(DataError, match=advice):
        load_dataset(tmp_path / name)


def test_spellings_of_one_patient_are_one_patient(table):
    ids = ("007", "7", "Ab 1", "ab-1", "70", "123-45-67", "1234567", "1-23", "12-3")
    rows = load_dataset(table("path,label,patient\n" + "".join(f"=a.png,no,{i}\n" for i in ids)))
    assert [ids.index(row.patient) for row in rows] == [0, 0, 2, 2, 4, 5, 5, 7, 8]
