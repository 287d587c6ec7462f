import pytest

from tumorsense.core.errors import DataError
from tumorsense.datasets.load import load_dataset

LABELS = ["glioma"] * 6 + ["no"] * 6
PAIRS = [at // 2 for at in range(12)]


@pytest.fixture
def load(tmp_path):
    (tmp_path / "a.png").touch()

    def load(columns=None, renames=None, **cells):
        cells = {"File": ["a.png"] * 12, "Diagnosis": LABELS, **cells}
        lines = [cells, *zip(*cells.values(), strict=False)]
        (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
        return load_dataset(tmp_path / "t.csv", columns, renames)

    return load


@pytest.mark.parametrize("name", ["MRN", "Medical Record Number", "participant_id", "Pat. ID"])
def test_the_usual_names_of_a_patient_are_known(load, name):
    assert [row.patient for row in load(**{name: PAIRS})] == list(map(str, PAIRS))


@pytest.mark.parametrize("name", ["Site", "centre", "Hospital", "institution_name"])
def test_letter_case_makes_no_second_site_or_person(load, name):
    rows = load(MRN=["P1", "p1", "P1"], **{name: ["Boston", "boston", "BOSTON "]})
    assert {(row.source, row.person) for row in rows} == {("Boston", "P1 (Boston)")}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Record", PAIRS),
        ("who", [f"K-{at:03}" for at in PAIRS]),
        ("Akte", [f"88{at % 3}12" for at in range(12)]),
        ("Kranke", ["abcdef"[at] for at in PAIRS]),
    ],
)
def test_a_column_that_could_name_patients_is_asked_about(load, name, values):
    with pytest.raises(DataError, match=f"--column 'patient={name}' if it is"):
        load(**{name: values})
    assert len({row.patient for row in load({"patient": name.upper()}, **{name: values})}) > 2
    assert {row.patient for row in load({"patient": ""}, **{name: values})} == {""}


def test_other_columns_are_kept_and_raise_no_question(load):
    others = {"id": range(12), "Age": PAIRS, "Sex": "FM" * 6, "region": ["frontal"] * 12}
    assert load(**others)[3].extra == (
        ("id", "3"),
        ("Age", "1"),
        ("Sex", "M"),
        ("region", "frontal"),
    )


def test_two_patient_columns_are_a_question_only_if_they_differ(load):
    assert load(MRN=PAIRS, subject=[f"s{at}" for at in PAIRS])[0].patient == "0"
    assert load(patient=[""] * 12, MRN=PAIRS)[0].patient == "0"
    with pytest.raises(DataError, match="'MRN' and 'case' could each be the patient column"):
        load(MRN=PAIRS, case=range(12))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"patient": "MNR"}, "no column 'MNR', only 'File'"), ({"who": "File"}, "not a role")],
)
def test_a_wrong_column_option_gets_its_cause(load, columns, cause):
    with pytest.raises(DataError, match=cause):
        load(columns)


def test_any_name_is_a_class_and_its_spellings_are_one(load):
    names = "Met", "met.", "0", "1.0", "IDH+", "IDH-", "lipoma", "glioma_2", "Gliomas", "glioma HG"
    kept = ["Met", "Met", "0", "1", "IDH+", "IDH-", "lipoma", "glioma_2", "glioma", "glioma HG"]
    assert [row.label for row in load(Diagnosis=names)] == kept


@pytest.mark.parametrize("name", ["gloima", "Gliom", "menigioma", "no_tumr", "healty", "tumer"])
def test_a_slip_for_a_known_label_is_noticed_unless_it_is_mapped(load, name):
    with pytest.raises(DataError, match="looks like a slip"):
        load(Diagnosis=[name])
    assert load(renames={name: name}, Diagnosis=[name])[0].label == name


def test_a_slip_for_one_of_the_datasets_own_labels_is_noticed(load):
    with pytest.raises(DataError, match="'lymphomma' and 'lymphoma' look like one label"):
        load(Diagnosis=["lymphoma", "lymphomma"])
    names = "grade_ii", "grade_iii", "methylated", "unmethylated", "hypointense", "hyperintense"
    assert len({row.label for row in load(Diagnosis=names)}) == 6


def test_labels_are_renamed_merged_and_left_out(load):
    renames = {"0": "healthy", "1": "Other", "meningioma": "other", "N/A": "", "positive": "IDH+"}
    rows = load(renames=renames, Diagnosis=["0", "1", "n/a", "Meningioma Tumour", "positive"])
    assert [row.label for row in rows] == ["no_tumor", "Other", "Other", "IDH+"]
    with pytest.raises(DataError, match=r"no label 'glimoa'\. It has glioma, no"):
        load(renames={"glimoa": "x"})
