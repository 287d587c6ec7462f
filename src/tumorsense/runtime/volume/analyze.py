"""The analysis of a study: one volume, or several series of one head."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tumorsense.core.analysis import Analysis
from tumorsense.core.evidence import Concern, Evidence
from tumorsense.core.exam import Exam, Series
from tumorsense.core.labels import SEQUENCE_NAMES
from tumorsense.core.scan import Choice, Scan, Skipped
from tumorsense.core.study import SeriesRead
from tumorsense.models.predictor import Model
from tumorsense.runtime.answer import answer
from tumorsense.runtime.sequences import named_sequences
from tumorsense.runtime.slices import analyze_lone_slice
from tumorsense.runtime.volume.alignment import Aligned, align
from tumorsense.runtime.volume.regions import in_view, outliners
from tumorsense.runtime.volume.result import with_maps
from tumorsense.runtime.volume.series import Findings
from tumorsense.runtime.volume.survey import Survey, survey_exam
from tumorsense.runtime.volume.weighing import agreeing, clearing_evidence, finding_evidence, rank


def analyze_study(
    model: Model, exam: Exam, first: Series, decoded: Scan, concerns: Sequence[Concern]
) -> Analysis:
    """Analyse an exam.

    Args:
        model: That which reads it.
        exam: Not refused by its headers.
        first: Its best series, by the headers.
        decoded: That series, as `read_main` gives it.
        concerns: Those of the exam as a whole.
    """
    survey = survey_exam(model, exam, first, decoded)
    if not survey.kept:
        return answer(model, decoded, Evidence.refusal(survey.left[first]))
    kept, labels = survey.kept, model.spec.labels
    aligned, showing, unaligned = _arrange(kept)
    reference, findings, deciding = aligned[0].series, aligned[0].findings, showing[0]
    if deciding.findings.found:
        evidence = finding_evidence(survey, showing, unaligned, labels)
        usable = {one.series: one.findings for one in aligned if in_view(one, deciding)}
    else:
        evidence, usable = clearing_evidence(survey, findings, labels), kept
    concerns = (*concerns, *survey.unread)
    scan = _described(exam, survey, reference, first, decoded, unaligned)
    if scan.pixels.ndim == 2:
        return analyze_lone_slice(model, scan, concerns, named_sequences(reference))

    result = answer(
        model,
        scan,
        replace(evidence, concerns=(*concerns, *evidence.concerns)),
        sequence=findings.guess.sequence,
        sequence_probabilities=findings.guess.probabilities,
    )
    placed = {one.series: one for one in aligned}
    chosen = outliners(model, usable, deciding.series)
    # Without a finding every mask is empty, and no series has been registered.
    outlining = {name: placed.get(series, deciding) for name, series in chosen.items()}
    result = with_maps(model, result, findings, showing, outlining)
    read = tuple(
        SeriesRead(
            series.label,
            series.key,
            one.guess.sequence,
            series.sequence,
            one.probability,
            regions=tuple(name for name in chosen if result.lesions and chosen[name] is series),
            matrix=placed[series].carry.matrix if series in placed else None,
            note=unaligned.get(series) or one.guess.disagreement,
        )
        for series, one in sorted(survey.read.items(), key=lambda item: item[0] is not reference)
    )
    return replace(result, series=read)


def _arrange(
    kept: Mapping[Series, Findings],
) -> tuple[list[Aligned], list[Aligned], dict[Series, str]]:
    """Choose the reference and the finding to report.

    Returns:
        The series on the reference's grid, that one first. Those of them that show the finding,
        the deciding one first, or else the reference. Why each other did not register.
    """
    ranked = sorted(kept, key=lambda series: rank(kept[series]))
    whole = [series for series in ranked if kept[series].whole_brain]
    found = [series for series in ranked if kept[series].found]
    if not found:
        reference = (whole or ranked)[0]
        aligned, _ = align(reference, {reference: kept[reference]})
        return aligned, aligned, {}
    surest = max(found, key=lambda series: kept[series].strong)
    contrast = [series for series in whole if kept[series].guess.sequence == "t1c"]
    contrast.sort(key=lambda series: series not in found)
    for reference in dict.fromkeys([(contrast or found)[0], surest]):
        aligned, unaligned = align(reference, kept)
        seen = [one for one in aligned if one.findings.found and one.outline.max() > 0]
        if any(one.series is surest for one in seen):
            break
    groups = [agreeing(one, seen) for one in sorted(seen, key=lambda one: rank(one.findings))]
    showing = max(groups, key=lambda group: (any(o.findings.strong for o in group), len(group) > 1))
    return aligned, showing, unaligned


def _described(
    exam: Exam,
    survey: Survey,
    reference: Series,
    first: Series,
    decoded: Scan,
    unaligned: Mapping[Series, str],
) -> Scan:
    """Return the reference's scan, saying why it was chosen and what was left out."""
    findings = survey.kept[reference]
    scan, choice = findings.head.scan, decoded.series
    others = {series.label for series in exam.structural if series is not reference}
    own = [note for note in scan.skipped if note.what not in others and note not in exam.skipped]
    left = [Skipped(series.label, why) for series, why in (survey.left | dict(unaligned)).items()]
    if choice and reference is not first:
        sequence = findings.guess.sequence
        why = "is the best that could be read"
        if findings.found:
            why = "shows the finding"
        elif sequence:
            why = f"looks like {SEQUENCE_NAMES[sequence]} to the model"
        choice = Choice(reference.label, f"{reference.label} {why}.")
    return replace(scan, skipped=(*own, *left, *exam.skipped), series=choice)
