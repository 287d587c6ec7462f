"""What one request of a visitor can do. `routes` lists each action's address."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tumorsense.app import dates, downloads, present, review, tasks
from tumorsense.app.downloads import Download, Look
from tumorsense.app.present import Json
from tumorsense.app.room import Room
from tumorsense.app.storage import MEGABYTE
from tumorsense.app.voxels import Grid, Layer
from tumorsense.app.worklist import GoneError, WorkList
from tumorsense.core.analysis import Analysis
from tumorsense.core.errors import TumorSenseError
from tumorsense.core.labels import LabelSet
from tumorsense.writers.overlay import OPACITY

type Answer = Json | Layer | Download | None


@dataclass(frozen=True)
class Visit:
    """A visitor's access to their own work list, and to no other.

    Attributes:
        visitor: The key that their browser keeps.
        query: The request's parameters.
    """

    room: Room
    visitor: str
    query: Mapping[str, str]

    @property
    def work(self) -> WorkList:
        """The visitor's work list."""
        if work := self.room.find(self.visitor):
            return work
        raise GoneError("The work list has expired, or the app was restarted.")

    def rows(self) -> Json | None:
        """Return the work list, unless the page has this version of it."""
        with self.room.lock:
            work = self.room.find(self.visitor)
            if work and work.version == self.query.get("version"):
                return None
            return present.work_list(work, self._labels)

    def remove(self, case_id: str | None = None) -> None:
        """Remove a row, or all of them."""
        self.room.remove(self.work, case_id)

    def begin_upload(self) -> Json:
        """Return an upload's id, or refuse it before any of it is sent."""
        self.room.storage.check(self._number("megabytes", 0) * MEGABYTE)
        return {"id": self.room.begin_upload(self.room.enter(self.visitor))}

    def cancel_upload(self, upload_id: str) -> None:
        """Give up an upload."""
        self.room.cancel_upload(self.work, upload_id)

    def finish_upload(self, upload_id: str) -> None:
        """Add an upload's scans to the list."""
        self.room.finish_upload(self.work, upload_id)

    def add_example(self, number: int) -> None:
        """Add one of the built-in scans."""
        for scan in present.examples()[number : number + 1]:
            self.room.add(self.room.enter(self.visitor), scan, scan.name, None)

    def analyze_next(self, case_id: str) -> None:
        """Put a waiting row at the head of the queue."""
        self.work.wanted = case_id

    def analyze_alone(self, case_id: str) -> Json:
        """Add a row for one series of a study, whose own row stays as it is."""
        case, key = self.work.case(case_id), self.query.get("series")
        for series in self.room.open(case).exam.series:
            if series.key == key:
                name = f"{case.source.name}: {series.label}"
                return {"id": self.room.add(self.work, case.source, name, key).id}
        raise GoneError("The study has no such series.")

    def detail(self, case_id: str) -> Json:
        """Return all that is shown of a scan."""
        case = self.work.case(case_id)
        return present.detail(case, self.room.open(case) if case.stored else None, self._labels)

    def scan(self, case_id: str) -> Layer:
        """Return the analysed scan's voxels, or another series' in the same space."""
        analysis, _, exam = self.room.open(self.work.case(case_id))
        if (key := self.query.get("series")) is None:
            return _grid(analysis).greys()
        scan = self.room.pool.call("The series", tasks.read_series, exam, key)
        matrix = next((each.matrix for each in analysis.series if each.key == key), None)
        return Grid(scan, matrix).greys()

    def heatmap(self, case_id: str) -> Layer:
        """Return one class's Grad-CAM."""
        model = self.room.open(self.work.case(case_id)).model
        return _grid(model).levels((model.heatmap_of(self._label) * 255).astype(np.uint8))

    def labels(self, case_id: str) -> Layer:
        """Return the label map, as corrected."""
        analysis = self.room.open(self.work.case(case_id)).analysis
        return _grid(analysis).levels(review.label_map(analysis))

    def paint(self, case_id: str, change: bytes) -> Json:
        """Apply a stroke, or its undoing."""

        def edit(labels: NDArray[np.uint8], analysis: Analysis) -> None:
            if not analysis.found:
                raise TumorSenseError("To outline something, first choose its label.")
            values = {0, *(pen.value for pen in review.pens(analysis.segmentation))}
            _grid(analysis).paint(labels, change, values)

        return self._review(case_id, edit=edit)

    def dismiss(self, case_id: str) -> Json:
        """Erase the lesion at a voxel."""
        try:
            index, row, column = map(int, self.query.get("voxel", "").split(","))
        except ValueError:
            raise TumorSenseError("A voxel is three whole numbers.") from None
        voxel = index, row, column
        return self._review(case_id, edit=lambda labels, a: review.dismiss(labels, a.mask, voxel))

    def relabel(self, case_id: str) -> Json:
        """Accept or change the label."""
        return self._review(case_id, label=self._label)

    def discard_review(self, case_id: str) -> Json:
        """Go back to the model's answer."""
        return self._review(case_id)

    def case_file(self, case_id: str, kind: str) -> Download:
        """Return one of a scan's files, as the screen shows it."""
        case = self.work.case(case_id)
        analysis = self.room.open(case).analysis if case.stored else None
        return downloads.case_file(case, analysis, kind, self._look)

    def list_file(self, kind: str) -> Download:
        """Return every row's result, or the reviewed ones as a dataset."""
        with self.room.lock:
            cases = list(self.work.cases.values())
        if kind == "dataset":
            return downloads.dataset(self.room.open(c).analysis for c in cases if c.reviewed)
        return downloads.table(cases, kind, self._look)

    def change(self, case_id: str, other_id: str) -> Json:
        """Return what changed between two dates."""
        return dates.change(*self._pair(case_id, other_id))

    def other_date(self, case_id: str, other_id: str, layer: str) -> Layer:
        """Return another date's scan or label map, registered to the open scan."""
        own, other = self._pair(case_id, other_id)
        grid = dates.grid_beside(own, other)
        return grid.greys() if layer == "scan" else grid.levels(review.label_map(other.analysis))

    def _pair(self, *case_ids: str) -> list[dates.Dated]:
        with self.room.lock:
            cases, order = list(map(self.work.case, case_ids)), list(self.work.cases)
        return [dates.Dated(c, self.room.open(c).analysis, order.index(c.id)) for c in cases]

    def _review(
        self,
        case_id: str,
        label: str | None = None,
        edit: Callable[[NDArray[np.uint8], Analysis], None] | None = None,
    ) -> Json:
        case = self.work.case(case_id)
        if self.query.get("revision") != str(case.revision):
            raise GoneError("Files were added to this study, and it was analysed again.")
        if self.room.open(case).model.label is None:
            raise TumorSenseError("A scan that was not analysed cannot be reviewed.")
        return present.detail(case, self.room.review(self.work, case, label, edit), self._labels)

    @property
    def _labels(self) -> LabelSet:
        return self.room.model.spec.labels

    @property
    def _label(self) -> str:
        if (label := self.query.get("label", "")) not in self._labels.keys:
            raise TumorSenseError("The model has no such label.")
        return label

    @property
    def _look(self) -> Look:
        label = self._label if self.query.get("label") else None
        opacity = min(self._number("opacity", OPACITY), 1)
        return Look(opacity, label, self.query.get("identify") == "true")

    def _number(self, name: str, default: float) -> float:
        try:
            return max(0, float(self.query.get(name, default)))
        except ValueError:
            raise TumorSenseError(f"{name} must be a number.") from None


def _grid(analysis: Analysis) -> Grid:
    if analysis.scan is None:
        raise GoneError("It was refused from its headers, so its pixels were not read.")
    return Grid(analysis.scan)
