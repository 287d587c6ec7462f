"""All that the audit learns from one file, in one reading."""

from typing import NamedTuple

from tumorsense.audit.shortcut import traits
from tumorsense.core.errors import ReadError
from tumorsense.core.scan import Scan
from tumorsense.core.upright import Upright
from tumorsense.datasets.duplicates.thumbnails import Thumbnail, key_slice, thumbnail_of
from tumorsense.datasets.rows import Row
from tumorsense.models.predictor import Model
from tumorsense.readers.read import read_scan
from tumorsense.runtime.refusal import picture_refusal
from tumorsense.runtime.slices import analyze_slice


class Inspection(NamedTuple):
    """A readable file.

    Attributes:
        thumbnail: For finding its copies.
        traits: For the shortcut score.
        size: Its number of pixels.
        volume: Whether it has slices.
        refusal: Why its size, colour or values rule out MRI, or empty text.
        mask_fault: Why its mask cannot be used, or empty text.
    """

    thumbnail: Thumbnail
    traits: list[float]
    size: int
    volume: bool
    refusal: str
    mask_fault: str


def inspect(row: Row) -> Inspection:
    """Read a row's scan and mask. Only the scan's faults raise ReadError."""
    scan = read_scan(row.read_exam())
    try:
        row.read_masks(scan)
        fault = ""
    except ReadError as error:
        fault = str(error)
    shown = _shown(scan)
    size, volume, refused = (
        scan.pixels.size,
        scan.pixels.ndim == 3,
        scan.refusal or picture_refusal(shown) or "",
    )
    return Inspection(thumbnail_of(shown), traits(shown), size, volume, refused, fault)


def refusal(row: Row, model: Model) -> str:
    """Return why the model takes a scan for something other than brain MRI, or empty text."""
    analysis = analyze_slice(model, _shown(row.read_scan()))
    return analysis.reason or "" if analysis.status == "refused" else ""


def _shown(scan: Scan) -> Scan:
    if scan.pixels.ndim == 2:
        return scan
    spacing = None if scan.affine is None else Upright.of(scan.affine).pixel_spacing(0)
    return Scan(key_slice(scan), scan.name, colour=scan.colour, spacing=spacing)
