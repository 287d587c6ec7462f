"""What the page is told, as JSON values. It shows every text as text, and adds no claim."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from tumorsense.app import downloads
from tumorsense.app.review import pens
from tumorsense.app.room import Opened
from tumorsense.app.voxels import Grid
from tumorsense.app.worklist import Case, WorkList
from tumorsense.core import wording
from tumorsense.core.analysis import Analysis
from tumorsense.core.labels import SEQUENCE_NAMES, LabelSet
from tumorsense.core.scan import Skipped
from tumorsense.core.segmentation import Lesion, Segmentation
from tumorsense.core.upright import PLANES
from tumorsense.measure.lesions import find_lesions
from tumorsense.readers.samples import sample_scans
from tumorsense.writers import overlay
from tumorsense.writers.html import data_uri

type Json = dict[str, Any]

examples = cache(sample_scans)

_CAPTIONS = (
    "A real sagittal slice, as it is.",
    "The same slice, with a drawn mass that is not real.",
)
_MOST_LISTED = 200


@cache
def settings(labels: LabelSet) -> Json:
    """Return what is the same for every visitor."""
    return {
        "labels": [(key, wording.capital(labels.name(key))) for key in labels.keys],
        "statuses": list(wording.STATUS_WORDS.items()),
        "answers": f"{wording.capital(labels.either(labels.keys))}.",
        "colourBar": data_uri(overlay.colour_bar(64, 1)),
        "examples": [
            {
                "name": scan.name,
                "caption": text,
                "picture": data_uri(overlay.grey_view(scan.pixels)),
            }
            for scan, text in zip(examples(), _CAPTIONS, strict=True)
        ],
    }


def work_list(work: WorkList | None, labels: LabelSet) -> Json:
    """Return the rows."""
    cases = list(work.cases.values()) if work else []
    return {
        "version": work.version if work else "",
        "busy": any(case.records is None for case in cases),
        "rows": [row(case, labels) for case in cases],
        "skipped": _skipped(work.skipped if work else ()),
    }


def row(case: Case, labels: LabelSet) -> Json:
    """Return one row, which needs no pixels."""
    known: Json = {
        "id": case.id,
        "name": case.name,
        "isPrivate": case.safe_name != case.source.name,
    }
    known |= {"reviewed": case.reviewed, "finding": -1}
    if case.records is None:
        waiting = {"status": "waiting", "statusWord": "Waiting", "answer": "Not analysed yet"}
        return known | waiting | {"revision": None, "summary": "", "facts": []}
    record = case.records.anonymous
    status, label, shares = record["status"], record["label"], record["probabilities"]
    facts = (
        record["study_date"],
        case.safe_name != case.source.name and f"Study {case.safe_name}",
        case.series is not None and "One series alone",
        case.outdated and "Files came later: see the newer row",
    )
    summary = case.records.identified["reason"]
    if case.reviewed and label:
        summary = wording.capital(labels.name(label))
    elif label:  # The badge has the status already.
        summary = wording.capital(
            record["answer"].removeprefix(f"{wording.STATUS_WORDS[status]}: ")
        )
    if shares:
        known["finding"] = sum(shares[key] for key in labels.types)
    return known | {
        "revision": case.revision,
        "status": status,
        "statusWord": "Reviewed" if case.reviewed else wording.STATUS_WORDS[status],
        "label": label,
        "answer": record["answer"],
        "summary": summary,
        "facts": [fact for fact in facts if fact],
        "date": record["study_date"],
        "subject": record["subject"],
        "doubtful": status != "ok",
        "comparable": record["volumes_ml"] is not None,
    }


def detail(case: Case, opened: Opened | None, labels: LabelSet) -> Json:
    """Return all that is shown of the open scan. `opened` is None if it could not be read."""
    shown = row(case, labels)
    shown |= {"bars": [], "notes": [], "series": [], "pens": [], "scores": [], "shown": None}
    shown |= {"files": downloads.offered(opened.analysis if opened else None)}
    if opened is None:
        return shown | {"reasons": [shown["summary"]], "skipped": _skipped(())}
    analysis, model, exam = opened
    limit = wording.type_limit if model.found else wording.clear_limit
    series = _series(opened)
    shown |= {
        "found": analysis.found,
        "accepted": case.label is not None,
        "reasons": _reasons(case, opened),
        "bars": [_bar(model, key) for key in model.probabilities],
        "heatmapLabel": _heatmap_label(analysis),
        # A volume opens on its outlines. Otherwise the evidence is what there is to judge.
        "showsHeatmap": not model.cleared and not (analysis.study and analysis.lesions),
        "limit": model.label and limit(model.labels),
        "notes": _notes(opened),
        "skipped": _skipped((*analysis.skipped, *exam.identifiers.files)),
        "series": series,
        "shown": analysis.series[0].key
        if analysis.series
        else series[0]["key"]
        if series
        else None,
        "outlineColour": overlay.OUTLINE_COLOUR,
    }
    return shown | _placed(analysis) if analysis.scan else shown


def millilitres(volume: float) -> str:
    """Return a volume with no more digits than it deserves."""
    return f"{volume:.{1 if volume >= 1 or not volume else 2}f} mL"


def _series(opened: Opened) -> list[Json]:
    """A file is called by its sequence, if no other has it, since their names differ little."""
    series = [each for each in opened.exam.series if not each.unusable]
    read = {each.key: each.sequence for each in opened.model.series}
    names = [SEQUENCE_NAMES.get(read.get(each.key, each.sequence) or "") for each in series]
    return [
        {"key": each.key, "title": wording.capital(name), "description": each.label}
        if name and names.count(name) == 1 and not opened.exam.is_dicom
        else {"key": each.key, "title": each.label, "description": each.description}
        for each, name in zip(series, names, strict=True)
    ]


def _placed(analysis: Analysis) -> Json:
    """Return what refers to the scan's grid."""
    assert analysis.scan
    grid, study, segmentation = Grid(analysis.scan), analysis.study, analysis.segmentation
    known = pens(segmentation)
    places = (
        {region.name: at for at, region in enumerate(segmentation.regions)} if segmentation else {}
    )
    colours = (
        [overlay.region_colour(places[pen.region]) for pen in known]
        if known[1:]
        else [overlay.OUTLINE_COLOUR]
    )
    return {
        "axis": 2 - PLANES.index(study.planes[0]) if study and study.planes else grid.slice_axis,
        "place": grid.place(study.key_voxel) if study else None,
        "scoredAxis": grid.slice_axis,
        "scores": grid.along_slices(study.slice_scores) if study else [],
        "pens": [
            pen._asdict() | {"name": wording.capital(pen.name), "colour": colour}
            for pen, colour in zip(known, colours, strict=False)
        ],
        "measurements": _measurements(analysis, segmentation, grid) if segmentation else None,
    }


def _measurements(analysis: Analysis, segmentation: Segmentation, grid: Grid) -> Json:
    # A plain picture's result lists no lesions, but a reader still needs to dismiss them.
    lesions = analysis.lesions or (find_lesions(segmentation) if analysis.mask.any() else ())
    names = {region.name: region.meaning for region in segmentation.regions}
    volumes = {names.get(key): ml for key, ml in segmentation.volumes_ml.items() if ml is not None}
    if not analysis.found:
        note = "Nothing is outlined. To outline something, first choose its label."
    elif not lesions:
        note = "No lesion is outlined. If there is none, change the label too."
    elif lesions[0].longest_mm is None:
        note = "The file has no geometry, so there are no sizes or sides."
    else:
        note = "Diameters are the longest within a slice, and the width across it."
    return {
        "volumes": [
            (wording.capital(name), millilitres(ml))
            for name, ml in volumes.items()
            if name and analysis.found
        ],
        "lesions": [
            {"voxel": each.voxel, "place": grid.place(each.voxel), "facts": _facts(each)}
            for each in lesions[:_MOST_LISTED]
        ],
        "note": note,
    }


def _facts(lesion: Lesion) -> list[str]:
    facts = [lesion.side, lesion.volume_ml is not None and millilitres(lesion.volume_ml)]
    if lesion.longest_mm is not None:
        facts.append(f"{lesion.longest_mm:.0f} × {lesion.perpendicular_mm:.0f} mm")
    return [fact for fact in facts if isinstance(fact, str)]


def _reasons(case: Case, opened: Opened) -> list[str]:
    model = opened.model
    reasons = [model.reason]
    if case.reviewed:
        edit = "You edited the outline. " if case.painted else ""
        reasons = [f"{edit}The model said: {model.headline}.", *reasons]
    if case.series is not None:
        reasons.append("This is one series analysed alone, not the study's answer.")
    return [reason for reason in reasons if reason]


def _bar(model: Analysis, key: str) -> Json:
    share = model.probabilities[key]
    return {
        "label": key,
        "name": wording.capital(model.labels.name(key)),
        "share": share,
        "percent": wording.percent(share),
        "hasEvidence": model.labels.is_finding(key),
        "isTop": key == model.label,
    }


def _heatmap_label(analysis: Analysis) -> str | None:
    """Return the class whose evidence is shown first: the answer, or else the likeliest finding."""
    if analysis.label is None or analysis.found:
        return analysis.label
    return max(analysis.labels.types, key=analysis.probabilities.__getitem__)


def _notes(opened: Opened) -> list[str]:
    model = opened.model
    if model.label is None:
        return []
    notes = []
    if model.scan and model.scan.series:
        notes.append(model.scan.series.why)
    notes += [f"{each.label}: {each.note}" for each in model.series if each.note]
    notes.append(wording.OUTLINE_MEANING if model.outlines else "This model draws no outline.")
    if model.study and model.study.step_mm:
        notes.append(
            f"Slices were read up to {model.study.step_mm:g} mm apart. "
            "A lesion under about twice that can be missed."
        )
    return notes


def _skipped(entries: Sequence[Skipped]) -> Json:
    return {"count": len(entries), "first": entries[:_MOST_LISTED]}
