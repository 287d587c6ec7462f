"""Drawn heads as the files that a visitor would drop into the app."""

from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, RIGHT_BALL, head_scan
from tests.builders.volumes import write_volume
from tumorsense.app.workspace import Upload
from tumorsense.writers.overlay import encode, grey_view

SPACING = (4.0, 2.0, 2.0)


def picture(name, tumor=True):
    pixels = head_scan(*[LEFT_BALL] * tumor, spacing=SPACING).pixels[22]
    return Upload(name, encode(grey_view(pixels)))


def volume(folder, plane="axial"):
    scan = head_scan(LEFT_BALL, RIGHT_BALL, plane=plane, spacing=SPACING)
    return Upload(
        "head.nii", write_volume(folder / "head.nii", scan.pixels, scan.affine).read_bytes()
    )


def study(folder, flair="FLAIR"):
    """Return a folder's files: contrast T1 with a ball on the left, FLAIR with one on the right."""
    for number, (ball, name) in enumerate([(LEFT_BALL, "T1 post gad"), (RIGHT_BALL, flair)], 1):
        scan = head_scan(ball, spacing=(6.0, 2.0, 2.0))
        tags = {"SeriesNumber": number, "SeriesDescription": name}
        write_series(folder / "study" / str(number), scan.pixels, scan.affine, **tags)
    (folder / "study" / "notes.txt").write_text("Not a scan")
    files = sorted(path for path in (folder / "study").rglob("*") if path.is_file())
    return [Upload(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files]
