"""Drawn heads as the files that a visitor would drop into the app: bytes by name."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, RIGHT_BALL, head_scan
from tests.builders.volumes import write_volume
from tumorsense.writers.overlay import encode, grey_view

SPACING = (4.0, 2.0, 2.0)


def picture(tumor=True, bright=1000):
    """Return a PNG file. A `bright` of 720 leaves the tiny models in doubt; 620 is too faint."""
    pixels = head_scan(*[LEFT_BALL] * tumor, spacing=SPACING).pixels[22]
    ball = pixels[25:55, 45:70]
    ball[ball >= 1000] -= 1000 - bright
    return encode(grey_view(cv2.GaussianBlur(pixels, (0, 0), 0.5)))  # Or it is taken for a mask.


def volume(*balls, plane="axial", grain=True):
    """Return a `.nii.gz` file. Without `grain`, it is refused as a label map."""
    scan = head_scan(*balls, plane=plane, spacing=SPACING)
    pixels = scan.pixels if grain else scan.pixels // 300
    with TemporaryDirectory() as folder:
        return write_volume(Path(folder, "head.nii.gz"), pixels, scan.affine).read_bytes()


def series(folder, scan, number=1, description="T1 post gad", **tags):
    """Return a DICOM series' files, named as in `folder`."""
    tags |= {"SeriesNumber": number, "SeriesDescription": description}
    with TemporaryDirectory() as scratch:
        paths = write_series(Path(scratch), scan.pixels, scan.affine, **tags)
        return {f"{folder}/{number}/{path.name}": path.read_bytes() for path in paths}


def study(folder="study", **tags):
    """Return an axial contrast T1 with both balls, and a sagittal FLAIR with neither."""
    first = head_scan(LEFT_BALL, RIGHT_BALL, spacing=SPACING)
    second = head_scan(plane="sagittal", spacing=(5.0, 2.0, 2.0))
    return series(folder, first, **tags) | series(folder, second, 2, "FLAIR", **tags)


def write(folder, files):
    """Put such files on a disk, and return their paths."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in files]
