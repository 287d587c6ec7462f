"""From the volume files of one case to its Exam. Only their headers and sidecars are read."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod

from tumorsense.core.errors import ReadError
from tumorsense.core.exam import Exam, Series
from tumorsense.core.geometry import without_false_geometry
from tumorsense.core.scan import Scan
from tumorsense.readers import names
from tumorsense.readers.discovery import cases
from tumorsense.readers.discovery.items import Item, iso_date
from tumorsense.readers.files import File
from tumorsense.readers.quality.contents import not_mri
from tumorsense.readers.quality.padding import without_padding
from tumorsense.readers.series import sequences
from tumorsense.readers.series.acquisition import FEW_SLICES, other_modality
from tumorsense.readers.series.select import ranked
from tumorsense.readers.volumes import sidecars
from tumorsense.readers.volumes.read import read_file, stated_sizes

_BRAIN_CHANNELS = 4  # The Decathlon's FLAIR, T1, contrast T1 and T2.


def volume_exam(item: Item, study_id: str) -> Exam:
    """Describe each volume of a case, and each channel of a file that has several."""
    name = cases.bids_name(item.subject, item.session) if item.subject else item.name
    fields = {file.name: sidecars.read_fields(file) for file in item.sidecars}
    dataset = next((one for at, one in fields.items() if names.base_name(at) == cases.DATASET), {})
    channels = sidecars.channel_names(dataset)
    series = [
        one
        for file in item.files
        for one in _series(
            file, name, fields.get(cases.sidecar_name(file.name), {}), channels, item
        )
    ]
    # That these are label maps is only their names' word, so their voxels have the last.
    series += [
        Series(names.base_name(file.name), partial(_read, file, name), named_as=cases.LABEL_MAP)
        for file in item.masks
    ]
    dates = (iso_date(sidecars.words(one, "AcquisitionDateTime")) for one in fields.values())
    return Exam(
        name=name,
        path=item.name,
        study_id=study_id,
        subject=item.subject,
        session=item.session,
        study_date=item.study_date or min(filter(None, dates), default=None),
        skipped=(*item.unread, *item.skipped),
        unread=item.unread,
        series=ranked(series),
    )


def _series(
    file: File, name: str, sidecar: sidecars.Fields, channels: list[str], item: Item
) -> Iterator[Series]:
    base = names.base_name(file.name)
    said = cases.role(base, channels)
    named = sidecars.words(sidecar, "SeriesDescription") or sidecars.words(sidecar, "ProtocolName")
    taken = sidecars.acquisition(sidecar, f"{said} {named}".strip())
    try:
        sizes = stated_sizes(file)
    except ReadError:  # Reading it gives the cause.
        sizes = ()
    slices = min(sizes[:3]) if sizes[2:] else None
    few = slices is not None and slices < FEW_SLICES
    unsuited = sequences.unsuited_file(f"{base} {named}")
    if item.files[1:] and said in ("dwi", "adc", "bold", "asl"):
        unsuited = sequences.unsuited(said)
    number = sidecars.words(sidecar, "SeriesNumber")
    series = Series(
        base,
        partial(_read, file, name, declared=bool(channels)),
        f"{base} {named}".strip(),
        keys=(base, said, number),
        weighting=sequences.weighting(said) or taken.weighting,
        contrast=taken.contrast,
        slices=slices,
        unusable=other_modality(sidecars.words(sidecar, "Modality")) or taken.unusable,
        on_request=sequences.LOCALIZER
        if few and cases.is_one_of_planes(base)
        else taken.on_request,
        named_as=unsuited and f"{unsuited} Only its name says so: if not, rename the file.",
        minor=few or taken.elsewhere,
        protocol=(sizes, taken.timing) if any(taken.timing) else None,
    )
    count = prod(sizes[3:])
    plain = not (sidecar or unsuited or series.weighting)
    if count > 1 and (count == len(channels) or (count == _BRAIN_CHANNELS and plain)):
        for index in range(count):
            channel = channels[index] if count == len(channels) else ""
            yield replace(
                series,
                label=f"{base}, channel {index}" + (f" ({channel})" if channel else ""),
                read=partial(_read, file, name, index, declared=True),
                description=channel,
                keys=(str(index),),
                weighting=sequences.weighting(channel),
                contrast=sequences.contrast(channel),
            )
    elif count > 1 and item.files[1:]:
        yield replace(series, unusable=f"It is {sequences.time_series(count)}")
    else:
        yield series


def _read(file: File, name: str, channel: int | None = None, declared: bool = False) -> Scan:
    scan = without_false_geometry(read_file(file, channel), declared)
    pixels = without_padding(scan.pixels)
    refusal = not_mri(scan.pixels) or (None if pixels is scan.pixels else not_mri(pixels))
    return replace(scan, pixels=pixels, name=name, refusal=refusal)
