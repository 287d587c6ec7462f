"""What the node knows of a study: where it stands, who is sending it, and what was reported."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

Stage = Literal["waiting", "sending", "done", "failed"]

ANY_SERIES = ""
"""Stands for the series of an image that was lost. It is the start of every image's file name."""


class Entry(BaseModel):
    """Where a study stands.

    Attributes:
        key: The name of its folder.
        study_uid: As the caller sent it.
        stage: Any arrival sets it back to `waiting`.
        cause: Why it failed, or why some results are not delivered.
        unfinished: For each transfer that is open or was cut off, the series that it was sending.
        changed: When its last image came or its stage changed, in seconds since the epoch.
    """

    model_config = ConfigDict(frozen=True)

    key: str
    study_uid: str = ""
    stage: Stage = "waiting"
    cause: str | None = None
    unfinished: dict[str, str] = {}
    changed: float = 0.0

    @field_validator("unfinished", mode="before")
    @classmethod
    def _from_flag(cls, value: object) -> object:
        """Version 0.1 stored only whether there was such a transfer."""
        return ({"unknown": ANY_SERIES} if value else {}) if isinstance(value, bool) else value


@dataclass
class Transfer:
    """One caller's sending of one study.

    Attributes:
        key: The study's.
        study_uid: As the caller sent it.
        earlier: The other unfinished transfers when this one began, which it may complete.
        mark: Its name in `Entry.unfinished`. Each image renews it, so that a transfer which is
            still going on is never taken for one that another has completed.
        sent: The file names of its images.
        added_to: The series that got new images from it.
        lost_an_image: Whether one was turned away.
    """

    key: str
    study_uid: str
    earlier: frozenset[str]
    mark: str | None = None
    sent: set[str] = field(default_factory=set)
    added_to: set[str] = field(default_factory=set)
    lost_an_image: bool = False


class Report(BaseModel):
    """A Structured Report that the node made.

    Attributes:
        file: Its name in the outbox.
        study_id: Several patients can share one Study Instance UID, and each has their own.
        result_key: A digest of its images and answer.
        cleared: Whether it said for sure that there is nothing to find.
        series_uid: With `instance_uid`, how a later report refers to it.
    """

    file: str
    study_id: str
    result_key: str
    cleared: bool = False
    series_uid: str
    instance_uid: str


class History(BaseModel):
    """What outlasts a study's images. It names no patient.

    Attributes:
        found: Whether any analysis had a finding.
        reports: Oldest first.
    """

    found: bool = False
    reports: tuple[Report, ...] = ()

    def by_study(self) -> dict[str, list[Report]]:
        """Return the reports by their `study_id`, oldest first."""
        reports: dict[str, list[Report]] = {}
        for report in self.reports:
            reports.setdefault(report.study_id, []).append(report)
        return reports
