"""Analysing labelled scans as `predict` does, in worker processes, and scoring each answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from tumorsense.core.analysis import Analysis
from tumorsense.core.cores import usable_cores
from tumorsense.core.errors import ReadError
from tumorsense.core.labels import mask_region
from tumorsense.core.progress import Progress, silent
from tumorsense.core.segmentation import UNNAMED
from tumorsense.datasets.duplicates.thumbnails import Thumbnail, thumbnail_of
from tumorsense.datasets.formats import is_volume
from tumorsense.datasets.rows import Row
from tumorsense.evaluation.outcomes import Evaluation, Outcome, truth_of
from tumorsense.evaluation.overlap import overlap
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.items import Item
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.runtime.status import Verdict
from tumorsense.workers.pool import WorkerPool


def workers(model: Path) -> WorkerPool:
    """Return a pool with a worker for each core. Close it, or use it in a `with` block."""
    return WorkerPool(model, usable_cores(), threads=1)


def score_rows(
    pool: WorkerPool,
    rows: Sequence[Row],
    progress: Progress = silent,
    *,
    fold: str = "",
    source_left_out: bool = False,
) -> Evaluation:
    """Analyse each row as it is given, and mark its outcome with the fold of the pool's model."""
    identity = pool.load().identity
    outcomes, unreadable, thumbnails = [], {}, {}
    advance = progress("Analysing", len(rows))
    for row, result in zip(rows, pool.map(_score, rows, _name), strict=True):
        if isinstance(result, ReadError):
            unreadable[row] = str(result)
        else:
            outcomes.append(replace(result[0], fold=fold, source_left_out=source_left_out))
            thumbnails.update(result[1])
        advance()
    return Evaluation(outcomes, model=identity, unreadable=unreadable, thumbnails=thumbnails)


def thumbnails_of(
    pool: WorkerPool, rows: Sequence[Row], progress: Progress = silent
) -> dict[Row, Thumbnail]:
    """Return the thumbnails of the rows that can be read."""
    thumbnails = {}
    advance = progress("Looking for leaks", len(rows))
    for row, result in zip(rows, pool.map(_thumbnail, rows, _name), strict=True):
        if not isinstance(result, ReadError):
            thumbnails[row] = result
        advance()
    return thumbnails


def count_refusals(model: Path, folder: Path) -> dict[str, dict[str, int]]:
    """Count how many scans under a folder are refused, by the name of each one's own folder."""
    kinds: dict[str, dict[str, int]] = defaultdict(lambda: {"refused": 0, "count": 0})
    items = list(find_items([folder]))
    with workers(model) as pool:
        answers = list(pool.map(_refuses, items, lambda item: item.name))
    for item, refused in zip(items, answers, strict=True):
        if isinstance(refused, ReadError):
            raise refused
        kind = kinds[item.files[0].path.parent.name]
        kind["refused"] += refused
        kind["count"] += 1
    return dict(sorted(kinds.items()))


def files_of(rows: Iterable[Row]) -> list[Row]:
    """Return the rows, with each study of several files replaced by the rows of those files."""
    return [file for row in rows for file in row.study or [row]]


def _outcome(row: Row, analysis: Analysis, volume: bool) -> Outcome:
    """Compare an analysis with its row's label, and with its mask if it has one."""
    outcome = Outcome(
        row,
        analysis.labels,
        truth_of(row.label, analysis.labels),
        analysis.evidence,
        Verdict(*(getattr(analysis, field) for field in Verdict._fields)),
        "/".join(Path(analysis.exam.name).parts[-2:]),
        volume,
        analysis.gate,
        skull_stripped=analysis.study.skull_stripped if analysis.study else None,
    )
    return _with_outlines(outcome, analysis) if row.mask and outcome.has_tumor else outcome


def _with_outlines(outcome: Outcome, analysis: Analysis) -> Outcome:
    row, scan = outcome.row, analysis.scan
    if scan is None:  # Refused by its header, so there are no pixels. It is a miss all the same.
        return replace(outcome, dice=0.0 if analysis.outlines else None, cam_hit=False)
    asked = row if row.region or row.study else replace(row, region=UNNAMED)
    references = asked.read_masks(scan) or {}
    if not any(mask.any() for mask in references.values()):
        return outcome
    claimed = analysis.mask_region or mask_region(analysis.sequence or row.sequence) or ""
    if UNNAMED in references:
        # Such a mask marks whatever an outline means on this scan, and so does the answer's.
        claimed = mask_region(row.sequence) or claimed
        references = {claimed: references[UNNAMED]}
    drawn = dict(analysis.segmentation.masks) if analysis.segmentation else {}
    drawn[claimed] = analysis.mask
    scores = {
        name: overlap(reference, drawn[name], scan.affine)
        for name, reference in references.items()
        if analysis.outlines and name in drawn
    }
    marked = references.get(claimed, next(iter(references.values())))
    peak = int(analysis.heatmap.argmax())
    return replace(
        outcome,
        dice=scores[claimed].dice if claimed in scores else None,
        regions=scores if outcome.volume else {},
        cam_hit=bool(analysis.heatmap.flat[peak] > 0 and marked.flat[peak]),
        cam_chance=float(np.mean(marked)),
    )


def _score(analyzer: Analyzer, row: Row) -> tuple[Outcome, dict[Row, Thumbnail]]:
    analysis = analyzer.analyze(row.read_exam())
    scan = analysis.scan
    volume = row.path.is_dir() or is_volume(row.path) if scan is None else scan.pixels.ndim == 3
    thumbnails = {row: thumbnail_of(scan)} if scan and not row.study else {}
    for file in row.study:
        with suppress(ReadError):  # The answer names a series that could not be read.
            thumbnails[file] = _thumbnail(analyzer, file)
    return _outcome(row, analysis, volume), thumbnails


def _thumbnail(_: Analyzer, row: Row) -> Thumbnail:
    return thumbnail_of(row.read_scan())


def _refuses(analyzer: Analyzer, item: Item) -> bool:
    return analyzer.analyze(item).status == "refused"


def _name(row: Row) -> str:
    return str(row.path)
