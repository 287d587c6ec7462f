"""The outline as a binary Segmentation: in each segment, a frame for each source frame."""

from collections.abc import Sequence
from typing import NamedTuple

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import MRImageStorage, SecondaryCaptureImageStorage

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import Scan
from tumorsense.readers.dicom.headers import PRODUCT, text
from tumorsense.writers import captions
from tumorsense.writers.dicom import codes as ours
from tumorsense.writers.dicom.identity import VERSION
from tumorsense.writers.dicom.origin import Origin, plain
from tumorsense.writers.dicom.planes import source_planes
from tumorsense.writers.overlay import OUTLINE_COLOUR, Colour, region_colour

_OUTLINE = "Outline"


class Segment(NamedTuple):
    """One segment, and so one group of the report. Its mask has three axes."""

    number: int
    name: str
    label: str
    code: Code
    colour: Colour
    mask: NDArray[np.bool_]


def find_segments(analysis: Analysis, origin: Origin) -> list[Segment]:
    """Return each part of the tumour if all regions are known, or else the mask. None is empty."""
    if (outline := analysis.segmentation) is None:
        return []
    kind = ours.lesion_type(analysis.labels)
    if outline.label_map is None:
        drafts = [(_OUTLINE, outline.meaning, kind, OUTLINE_COLOUR, outline.mask)]
    else:
        drafts = []
        for region in sorted(outline.regions, key=lambda region: region.value):
            title = wording.capital(captions.volume_titles(outline)[region.part])
            code = Code(*region.code) if region.code else kind
            colour = region_colour(outline.regions.index(region))
            drafts.append((plain(title), title, code, colour, outline.label_map == region.value))
    segments: list[Segment] = []
    for name, title, code, colour, mask in drafts:
        stack = mask.reshape(-1, *mask.shape[-2:])
        if stack.any(axis=(1, 2))[list(origin.references)].any():
            label = f"{plain(wording.capital(title))[:50]} (research)"
            segments.append(Segment(len(segments) + 1, name, label, code, colour, stack))
    return segments


def segmentation(analysis: Analysis, origin: Origin, segments: Sequence[Segment]) -> Dataset | None:
    """Return the segments, or an empty one. None without an outline or a place for each frame.

    Slices that were filled in have no frame. Only a lone slice can do without a position.
    """
    if analysis.segmentation is None:
        return None
    scan = analysis.segmentation.scan
    planes = source_planes(scan)
    if not planes and len(origin.references) > 1:
        return None
    if not segments:
        nothing = np.zeros((len(scan.dicom), *scan.pixels.shape[-2:]), bool)
        kind, label = ours.lesion_type(analysis.labels), "Nothing outlined (research)"
        segments = [Segment(1, _OUTLINE, label, kind, OUTLINE_COLOUR, nothing)]
    numbers = np.zeros(segments[0].mask.shape, np.uint8)
    for segment in segments:
        numbers[segment.mask] = segment.number
    # highdicom takes a series of single frames or the whole of one multi-frame object, but a scan
    # can be any choice of frames. So each slice stands in as an image, and is then renamed.
    aliases = {origin.uid("slice", index): index for index in origin.references}
    result = hd.seg.Segmentation(
        [_stand_in(scan, origin, alias, planes.get(i)) for alias, i in aliases.items()],
        numbers[list(origin.references)],
        "BINARY",
        [_description(segment, origin, edited=bool(analysis.unedited)) for segment in segments],
        content_label="TUMORSENSE",
        content_description=plain(analysis.headline)[:64],
        omit_empty_frames=False,
        **origin.arguments("segmentation"),
    )
    for groups in result.PerFrameFunctionalGroupsSequence:
        (source,) = groups.DerivationImageSequence[0].SourceImageSequence
        if source.ReferencedSOPInstanceUID in aliases:  # The segments share each slice's item.
            source.update(origin.references[aliases[source.ReferencedSOPInstanceUID]].item())
    result.SourceImageSequence = [each.item() for each in origin.instances()]
    result.ReferencedSeriesSequence[0].ReferencedInstanceSequence = result.SourceImageSequence
    if not planes:
        result.PatientOrientation = None
    for item in (*result.DimensionOrganizationSequence, *result.DimensionIndexSequence):
        item.DimensionOrganizationUID = origin.uid("dimensions")  # In place of a random one.
    return origin.adopt(result)


def _description(segment: Segment, origin: Origin, edited: bool) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        segment_number=segment.number,
        segment_label=segment.label,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=segment.code,
        algorithm_type="SEMIAUTOMATIC" if edited else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            PRODUCT, codes.DCM.ArtificialIntelligence, VERSION
        ),
        tracking_id=segment.name,
        tracking_uid=origin.uid(segment.name),
        anatomic_regions=[codes.SCT.Brain],
        display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
    )


def _stand_in(scan: Scan, origin: Origin, alias: str, plane: Dataset | None) -> Dataset:
    # An MR image must have a frame of reference; a secondary capture need not.
    image = origin.stand_in(MRImageStorage if plane else SecondaryCaptureImageStorage, alias)
    image.Modality = "MR"
    image.Rows, image.Columns = scan.pixels.shape[-2:]
    if text(origin.header, "LossyImageCompression") == "01":
        image.LossyImageCompression = "01"
    if plane:
        image.FrameOfReferenceUID = origin.source_uid("FrameOfReferenceUID")
        image.update(plane)
    return image
