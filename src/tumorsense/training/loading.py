"""Reading a dataset's rows into examples, and a folder's pictures into outliers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tumorsense.core.errors import DataError, ReadError
from tumorsense.core.labels import LabelSet
from tumorsense.core.scan import Scan
from tumorsense.datasets.reading import read_each
from tumorsense.datasets.rows import Row
from tumorsense.preprocess.slices import prepare
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.read import open_exam, read_scan
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.training.augment.planes import to_bytes
from tumorsense.training.examples import Cut, Example, Regions, cuts_of

_SURE = 0.9


def load_examples(
    rows: Sequence[Row],
    labels: LabelSet,
    side: int,
    file: Path,
    guide: Analyzer | None = None,
    advance: Callable[[], object] = lambda: None,
    volumes_only: bool = False,
) -> list[Example]:
    """Prepare every row into a file, or name those that cannot be read.

    Args:
        guide: Outlines the findings that have no mask, where it is sure. Otherwise only slices
            without one would teach the outline, and fine-tuning would shrink it.
        volumes_only: Whether to ask the guide only where it must say which slices show a finding.
    """

    def cut(row: Row) -> list[tuple[Row, Cut]]:
        found = labels.is_finding(row.label)
        cuts = []
        for sequence, scan in row.read_scans():
            masks: Regions | None = row.read_masks(scan)
            guided = (
                guide and found and masks is None and (scan.pixels.ndim == 3 or not volumes_only)
            )
            masks = _outlined_by(guide, scan) if guide and guided else masks
            own = replace(row, sequence=sequence)
            # The guide may have missed a part, so no other slice counts as free of tumour.
            cuts += [
                (own, c) for c in cuts_of(scan, masks or {}, found, side) if c.present or not guided
            ]
        return cuts

    examples, causes = [], []
    for result in read_each(rows, cut):
        if isinstance(result, ReadError):
            causes.append(str(result))
        else:
            examples += [Example.store(row, one, file) for row, one in result]
        advance()
    if causes:
        raise DataError(
            f"{len(causes):,} files cannot be used; `tumorsense audit` lists them all and writes "
            f"a table without them. The first: {causes[0]}"
        )
    return examples


def load_outliers(folder: Path, side: int) -> list[tuple[str, NDArray[np.uint8]]]:
    """Prepare the pictures under a folder, each with the name of its top subfolder.

    What a header refuses needs no teaching.
    """
    outliers = []
    for item in find_items([folder]):
        if not (exam := open_exam(item)).refusal and (scan := read_scan(exam)).pixels.ndim == 2:
            within = item.files[0].path.relative_to(folder).parts[:-1]
            outliers.append(("".join(within[:1]), to_bytes(prepare(scan.pixels, side).image)))
    return outliers


def _outlined_by(guide: Analyzer, scan: Scan) -> Regions:
    analysis = guide.analyze(scan)
    absent = analysis.probabilities.get(analysis.labels.negative or "", 0)
    if not analysis.found or not analysis.mask_region or absent > 1 - _SURE:
        return {}
    return {analysis.mask_region: analysis.mask}
