from tumorsense.cli.table import Table
from tumorsense.core.labels import TUMOR_LABELS
from tumorsense.core.wording import type_limit
from tumorsense.writers.records import error_record


def shown(capsys, **fields):
    table = Table()
    table.add(error_record("head.nii", "", "m") | fields)
    table.close()
    return capsys.readouterr().out


def test_a_study_lists_its_series_measurements_and_the_first_of_what_was_skipped(capsys):
    lesion = {"volume_ml": 12.34, "longest_mm": 31.2, "perpendicular_mm": 19.8, "side": "left"}
    text = shown(
        capsys,
        status="ok",
        label="glioma",
        probabilities={"glioma": 0.9999},
        series={"description": "T1\x1b[2J", "why": "Series 2 (T1\x1b[2J) has contrast."},
        lesions=[lesion, dict.fromkeys(lesion)],
        study={"key_slice": 40},
        skipped=[{"what": f"file {n}", "why": "It is empty."} for n in range(8)],
    )
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[1:7] == [
        "ok glioma >99% head.nii",
        "Series 2 (T1\\x1b[2J) has contrast.",
        "Lesion: 12.3 mL, 31 x 20 mm, left",
        "Lesion: not measured, since the file has no geometry",
        "Key slice: 40 (counted from 0)",
        "Skipped file 0: It is empty.",
    ]
    assert "and 3 more" in text
    assert type_limit(TUMOR_LABELS) in " ".join(lines)


def test_a_refusal_shows_its_reason_and_no_label(capsys):
    lines = shown(capsys, status="refused", reason="It is CT.").splitlines()
    assert lines[1].split() == ["refused", "-", "-", "head.nii"]
    assert lines[2].strip() == "It is CT."
