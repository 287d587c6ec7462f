"""The answer, probabilities and measurements as a TID 1500 Measurement Report.

Its shape is what viewers can load. 3D Slicer takes its columns from the first measurement group
and pairs group i with segment i. OHIF wants coordinates for each number in a group.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from highdicom import sr
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import EnhancedSRStorage

from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.segmentation import Lesion, Segmentation, bounding_box
from tumorsense.measure.diameters import largest_cross
from tumorsense.readers.dicom.headers import PRODUCT
from tumorsense.writers import captions
from tumorsense.writers.dicom import codes as ours
from tumorsense.writers.dicom.identity import VERSION, make_uid
from tumorsense.writers.dicom.origin import Origin, plain
from tumorsense.writers.dicom.segmentation import Segment

_MOST_LESIONS = 20

type _Group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations


def report(
    analysis: Analysis, origin: Origin, segmentation: Dataset | None, segments: Sequence[Segment]
) -> Dataset:
    """Return the report: a group of measurements for each segment, and then the answer."""
    outline = analysis.segmentation
    groups: list[Any] = []
    if segmentation is not None and outline and outline.scan.spacing:
        groups = [_group(each, outline, origin, segmentation) for each in segments]
    device = sr.DeviceObserverIdentifyingAttributes(
        make_uid("device", analysis.model), PRODUCT, model_name=plain(analysis.model)
    )
    # highdicom insists on a group, which the standard does not, so a stand-in is taken out again.
    stand_in = sr.MeasurementsAndQualitativeEvaluations(origin.tracking("None"))
    (content,) = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        codes.LN.MRIUnspecifiedBodyRegion if analysis.label else codes.SCT.ImagingProcedure,
        groups or [stand_in],
    )
    if not groups:
        del content.ContentSequence[-1]
    content.ContentSequence.append(_evaluations(analysis, origin, segmentation is not None))
    evidence = [origin.stand_in(each.sop_class, each.instance) for each in origin.instances()]
    earlier = [origin.stand_in(EnhancedSRStorage, uid, series) for series, uid in origin.replaces]
    result = sr.EnhancedSR(
        evidence if segmentation is None else [*evidence, segmentation],
        content,
        is_complete=True,
        previous_versions=earlier or None,
        coding_schemes=[ours.private_scheme()],
        **origin.arguments("report"),
    )
    return origin.adopt(result)


def _group(segment: Segment, outline: Segmentation, origin: Origin, stored: Dataset) -> _Group:
    """Measure a segment in the plane of its images, where a viewer can draw the axes."""
    assert outline.scan.spacing
    indices = list(origin.references)
    box = (slice(None), *bounding_box(segment.mask)[1:])
    frames = np.ascontiguousarray(segment.mask[box][indices], np.uint8)
    cross = largest_cross(frames, outline.scan.spacing)
    sop_class, instance, frame = origin.references[indices[cross.slice]]

    def measurement(
        name: Code, value: float, unit: Code, at: NDArray[np.float64]
    ) -> sr.Measurement:
        # DICOM counts (column, row) from the corner of the first pixel.
        points = (at + np.array([box[1].start, box[2].start]) + 0.5)[:, ::-1].clip(0)
        image = sr.SourceImageForRegion(sop_class, instance, [frame] if frame else None)
        shape = sr.CoordinatesForMeasurement("POLYLINE" if len(at) > 1 else "POINT", points, image)
        return sr.Measurement(name, round(value, 3), unit, referenced_coordinates=[shape])

    measurements = [
        measurement(name, round(line.mm, 1), codes.UCUM.Millimeter, line.ends)
        for name, line in ((codes.SCT.LongAxis, cross.long), (codes.SCT.ShortAxis, cross.short))
    ]
    if outline.voxel_ml:
        volume = int(np.count_nonzero(segment.mask)) * outline.voxel_ml
        middle = cross.long.ends.mean(axis=0, keepdims=True)
        measurements.insert(
            0, measurement(codes.SCT.Volume, volume, codes.UCUM.CubicCentimeter, middle)
        )
    group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        origin.tracking(segment.name),
        referenced_segment=sr.ReferencedSegment(
            stored.SOPClassUID,
            stored.SOPInstanceUID,
            segment_number=segment.number,
            source_series=sr.SourceSeriesForSegmentation(origin.series),
        ),
        finding_type=segment.code,
        finding_sites=[sr.FindingSite(codes.SCT.Brain)],
        algorithm_id=sr.AlgorithmIdentification(PRODUCT, VERSION),
    )
    # highdicom takes no coordinates in this template, which the standard lets one extend.
    group[0].ContentSequence.extend(item for each in measurements for item in each)
    return group


def _evaluations(analysis: Analysis, origin: Origin, segmented: bool) -> sr.ContainerContentItem:
    labels, status = analysis.labels, analysis.status
    coded = [
        (codes.DCM.Finding, ours.finding(analysis)),
        (ours.STATUS, ours.private(status, wording.STATUS_WORDS[status])),
        *([(ours.LABEL, ours.label_code(labels, analysis.label))] if analysis.label else []),
    ]
    # The template allows only codes and text here, so a probability is text.
    texts = [
        (codes.DCM.Conclusion, analysis.headline),
        *((codes.DCM.Comment, comment) for comment in _comments(analysis, origin, segmented)),
        *((ours.SERIES_READ, title) for title in _series_read(analysis, origin.identify)),
        *(
            (ours.private(f"p_{key}", f"Probability of {labels.name(key)}"), f"{p:.4f}")
            for key, p in analysis.probabilities.items()
        ),
    ]
    container = sr.ContainerContentItem(
        ours.QUALITATIVE_EVALUATIONS, is_content_continuous=False, relationship_type="CONTAINS"
    )
    container.ContentSequence = sr.ContentSequence(
        [
            *(sr.TextContentItem(name, plain(text), "CONTAINS") for name, text in texts),
            *(sr.CodeContentItem(name, value, "CONTAINS") for name, value in coded),
        ]
    )
    return container


def _series_read(analysis: Analysis, identify: bool) -> Iterator[str]:
    for each in analysis.series:
        title = captions.series_title(analysis.exam, each.label, identify)
        yield f"{title}. {each.note}" if each.note else title


def _comments(analysis: Analysis, origin: Origin, segmented: bool) -> Iterator[str]:
    if analysis.reason:
        yield analysis.reason
    for _, instance in origin.replaces:
        yield f"This report replaces the earlier one with SOP Instance UID {instance}."
    if note := captions.edit_note(analysis):
        yield note
    if origin.identify:
        yield f"This is {captions.study_title(analysis.exam, identify=True)}."
    if missing := analysis.scan and sum(source is None for source in analysis.scan.dicom):
        yield f"Missing slices, which were filled in from their neighbours: {missing}."
    for number, lesion in enumerate(analysis.lesions[:_MOST_LESIONS], 1):
        if sizes := ", ".join(_lesion_facts(lesion)):
            yield f"Lesion {number}: {sizes}."
    if analysis.found:
        yield wording.type_limit(analysis.labels)
        if analysis.segmentation is None:
            yield "This model draws no outline."
        else:
            yield f"The lesions are parts of the {analysis.segmentation.meaning}."
            if not segmented:
                yield "The slices have no positions, so there is no Segmentation. See the overlays."
    yield wording.DISCLAIMER


def _lesion_facts(lesion: Lesion) -> Iterator[str]:
    if lesion.side:
        yield lesion.side
    if lesion.volume_ml is not None:
        yield f"{lesion.volume_ml:g} mL"
    if lesion.longest_mm is not None:
        yield f"{lesion.longest_mm:g} x {lesion.perpendicular_mm:g} mm"
