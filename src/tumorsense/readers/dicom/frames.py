"""One image of a DICOM file, described alike for classic and enhanced multi-frame objects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from tumorsense.readers.dicom.headers import number, numbers, text, values
from tumorsense.readers.files import File
from tumorsense.readers.limits import check_size

_MACROS = (
    # A legacy converted object keeps here what the classic files had and no macro holds.
    "UnassignedSharedConvertedAttributesSequence",
    "UnassignedPerFrameConvertedAttributesSequence",
    "ContrastBolusUsageSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "MRImageFrameTypeSequence",
    "MREchoSequence",
    "MRTimingAndRelatedParametersSequence",
    "MRModifierSequence",
    "MRDiffusionSequence",
)


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Enough of a header to group and order an image. Geometry is None where it is not given.

    Attributes:
        file: Where it is.
        number: From 1, in a multi-frame object. Otherwise None.
        uid: Its object's SOP Instance UID.
        shape: (rows, columns).
        position: The LPS millimetres of its first pixel.
        orientation: The LPS directions along a row, then down a column.
        spacing: The (row, column) millimetres of a pixel.
        image_type: The words of its Image Type or Frame Type, and of its complex component.
        echo: Equal for the images of one echo.
        moment: Orders the images that share a position by when they were taken.
        instance: Its Instance Number, which need not follow anatomy.
    """

    file: File
    number: int | None
    uid: str
    shape: tuple[int, int]
    position: tuple[float, ...] | None
    orientation: tuple[float, ...] | None
    spacing: tuple[float, ...] | None
    image_type: str
    echo: float
    moment: tuple[float, float, float, str]
    instance: float


def frames_of(file: File, header: Dataset) -> Iterator[Frame]:
    """Describe each image in a file. There are none in a report or a raw-data object."""
    shape = int(number(header, "Rows")), int(number(header, "Columns"))
    if min(shape) < 1:
        return
    count = max(1, int(number(header, "NumberOfFrames", 1)))
    check_size((count, *shape) if count > 1 else shape, file.name)
    enhanced = "PerFrameFunctionalGroupsSequence" in header
    uid, instance = text(header, "SOPInstanceUID"), number(header, "InstanceNumber")
    for index in range(1, count + 1) if enhanced or count > 1 else [None]:
        own = attributes(header, index)
        spacing = numbers(own, "PixelSpacing", 2)
        # An older multi-frame object gives the position of its first frame only.
        position = numbers(own, "ImagePositionPatient", 3) if enhanced or count == 1 else None
        yield Frame(
            file,
            index,
            uid,
            shape,
            position,
            _orientation(own),
            spacing if spacing and 1e-3 < min(spacing) <= max(spacing) < 1e3 else None,
            _image_type(own, header),
            number(own, "EffectiveEchoTime") or number(own, "EchoNumbers"),
            (
                number(own, "TemporalPositionIndex") or number(own, "TemporalPositionIdentifier"),
                number(header, "AcquisitionNumber"),
                number(own, "EchoTime"),
                text(own, "FrameAcquisitionDateTime") or text(own, "AcquisitionTime"),
            ),
            instance,
        )


def attributes(header: Dataset, frame: int | None) -> Dataset:
    """Return what describes one frame: its functional groups made flat, or else the header."""
    if frame is None:
        return header
    groups = [
        *values(header, "SharedFunctionalGroupsSequence")[:1],
        *_frame_groups(header, frame),
    ]
    if not groups:
        return header
    flat = Dataset()
    for group in groups:
        for macro in _MACROS:
            for item in values(group, macro)[:1]:
                flat.update(item)
    return flat


def _frame_groups(header: Dataset, frame: int) -> list[Dataset]:
    try:
        return [header.PerFrameFunctionalGroupsSequence[frame - 1]]
    except AttributeError, IndexError:
        return []


def _image_type(own: Dataset, header: Dataset) -> str:
    """An enhanced object's magnitude and phase frames can share one Frame Type."""
    kind = text(own, "FrameType") or text(header, "ImageType")
    return f"{kind} {text(own, 'ComplexImageComponent')}".upper()


def _orientation(dataset: Dataset) -> tuple[float, ...] | None:
    cosines = numbers(dataset, "ImageOrientationPatient", 6)
    if cosines is None:
        return None
    axes = np.reshape(cosines, (2, 3))
    return cosines if np.abs(axes @ axes.T - np.eye(2)).max() < 0.05 else None
