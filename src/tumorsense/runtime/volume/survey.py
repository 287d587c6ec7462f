"""Reading a study's series: all that are structural, unless one has settled the answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from tumorsense.core.errors import ReadError
from tumorsense.core.evidence import Concern
from tumorsense.core.exam import Exam, Series
from tumorsense.core.labels import SEQUENCES
from tumorsense.core.scan import Scan
from tumorsense.models.predictor import Model
from tumorsense.preprocess.volume import find_head
from tumorsense.runtime.sequences import guess_sequence, named_sequences
from tumorsense.runtime.volume import gate
from tumorsense.runtime.volume.sampling import Sampler
from tumorsense.runtime.volume.series import Findings, Summary, read_volume

_NOT_NEEDED = "It was not needed, since another series shows the finding."


@dataclass
class Survey:
    """What a study's series show, each on its own. All are in the order of reading.

    Attributes:
        read: Each series that the network read.
        kept: Those of them that may be drawn on. The pixels of the rest have been let go.
        left: Why each other structural series was not read.
        unread: The doubts that some of those cast.
    """

    read: dict[Series, Summary] = field(default_factory=dict)
    kept: dict[Series, Findings] = field(default_factory=dict)
    left: dict[Series, str] = field(default_factory=dict)
    unread: list[Concern] = field(default_factory=list)

    @property
    def settled(self) -> bool:
        """Whether a finding stands, whatever the other series show."""
        return any(one.strong for one in self.kept.values())

    def fail(self, series: Series, why: str) -> None:
        """Record a series that may show a tumour, and could not be read."""
        self.left[series] = why
        self.unread.append(Concern("unread_series", f"{series.label} was not read. {why}"))


def survey_exam(model: Model, exam: Exam, first: Series, decoded: Scan) -> Survey:
    """Read an exam, beginning with a series that is already decoded."""
    survey = Survey()
    for series in dict.fromkeys([first, *exam.structural]):
        named = named_sequences(series)
        possible = named or (() if series.weighting == "other" else SEQUENCES)
        if not _needed(model, survey, possible):
            survey.left[series] = _NOT_NEEDED
            continue
        try:
            scan = decoded if series is first else series.read()
        except ReadError as error:
            survey.fail(series, str(error))
            continue
        if scan.refusal:  # Its pixels show it to be something else, such as a mask.
            survey.left[series] = scan.refusal
        else:
            _add(model, survey, series, scan)
    return survey


def _add(model: Model, survey: Survey, series: Series, scan: Scan) -> None:
    head, named = find_head(scan), named_sequences(series)
    if reason := gate.volume_refusal(head):
        survey.fail(series, reason)
        return
    sampler = Sampler(model, head)
    if survey.settled:
        sequence = guess_sequence(model.spec, sampler.glance(head.axes[0]), named).sequence
        if not _needed(model, survey, [sequence] if sequence else SEQUENCES):
            survey.left[series] = _NOT_NEEDED
            return
        if sequence != "t1c":  # It is read for a region's extent, to which other planes add little.
            sampler.keep_to_main_plane()
    if (findings := read_volume(sampler, named)) is None:
        survey.fail(series, gate.NOT_BRAIN)
        return
    survey.read[series] = findings.summary()
    alike = [one for one in survey.kept.values() if one.guess.sequence == findings.guess.sequence]
    if findings.found or not any(one.whole_brain for one in alike):
        survey.kept[series] = findings


def _needed(model: Model, survey: Survey, possible: Iterable[str]) -> bool:
    """Say whether a series that is one of these sequences could change the answer or outlines."""
    if not survey.settled:
        return True
    found = [one for one in survey.kept.values() if one.found]
    known = {one.guess.sequence for one in found if one.whole_brain or one.guess.sequence == "t1c"}
    wanted = {"t1c"} - known  # For the type.
    for region in model.spec.regions if model.gives("regions") else ():
        wanted.update(takewhile(lambda sequence: sequence not in known, region.sequences))
    return not wanted.difference(model.spec.never_cleared_on).isdisjoint(possible)
