"""The mask as a binary Segmentation, with one frame for each source frame."""

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import MRImageStorage, SecondaryCaptureImageStorage

from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import Scan
from tumorsense.readers.dicom.headers import PRODUCT, text
from tumorsense.writers.dicom.identity import VERSION
from tumorsense.writers.dicom.origin import Origin
from tumorsense.writers.dicom.planes import source_planes
from tumorsense.writers.overlay import OUTLINE_COLOUR

TRACKING_ID = "Outline"


def segmentation(analysis: Analysis, origin: Origin) -> Dataset | None:
    """Return the mask as one segment, or None if its frames cannot be placed.

    Slices that were filled in have no frame. Only a lone slice can do without a position.
    """
    planes = source_planes(analysis.scan)
    if not planes and len(origin.references) > 1:
        return None
    mask = analysis.mask.reshape(-1, *analysis.mask.shape[-2:])[list(origin.references)]
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label="Tumour (research)" if mask.any() else "Nothing outlined (research)",
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Neoplasm,
        algorithm_type="AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            PRODUCT, codes.DCM.ArtificialIntelligence, VERSION
        ),
        tracking_id=TRACKING_ID,
        tracking_uid=origin.uid(TRACKING_ID),
        anatomic_regions=[codes.SCT.Brain],
        display_color=hd.color.CIELabColor.from_rgb(*OUTLINE_COLOUR),
    )
    # highdicom takes a series of single frames or the whole of one multi-frame object, but a scan
    # can be any choice of frames. So each slice stands in as an image, and is then renamed.
    aliases = {origin.uid("slice", index): index for index in origin.references}
    result = hd.seg.Segmentation(
        [_stand_in(analysis.scan, origin, alias, planes.get(i)) for alias, i in aliases.items()],
        mask,
        "BINARY",
        [segment],
        content_label="TUMORSENSE",
        content_description=analysis.headline[:64],
        omit_empty_frames=False,
        **origin.arguments("segmentation"),
    )
    for groups in result.PerFrameFunctionalGroupsSequence:
        (source,) = groups.DerivationImageSequence[0].SourceImageSequence
        source.update(origin.references[aliases[source.ReferencedSOPInstanceUID]].item())
    result.SourceImageSequence = [each.item() for each in origin.instances()]
    result.ReferencedSeriesSequence[0].ReferencedInstanceSequence = result.SourceImageSequence
    if not planes:
        result.PatientOrientation = None
    for item in (*result.DimensionOrganizationSequence, *result.DimensionIndexSequence):
        item.DimensionOrganizationUID = origin.uid("dimensions")  # In place of a random one.
    return origin.adopt(result)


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
