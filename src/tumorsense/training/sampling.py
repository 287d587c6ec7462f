"""Which slices each step sees, and in what disguise."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch.utils.data import Dataset

from tumorsense.core.labels import SEQUENCES
from tumorsense.training.augment import spatial
from tumorsense.training.augment.counterfactuals import find_midline, mirror_half, paste_tumor
from tumorsense.training.augment.intensity import SCANNER, apply_some
from tumorsense.training.augment.markings import HANDLING, pointer
from tumorsense.training.augment.outliers import draw_outlier
from tumorsense.training.augment.planes import Masks, Plane, resized, warp
from tumorsense.training.augment.sequences import like_t2, without_contrast
from tumorsense.training.examples import Example
from tumorsense.training.recipes import Recipe
from tumorsense.training.targets import CORE, REGIONS, map_bounds

_OUTLIER_SHARE = 0.07
_MIRROR_SHARE = 0.35  # Of the outlined slices. Only about a third of those can be mirrored.
_PASTE_SHARE = 0.12  # Of the tumour-free slices. About half of the tries fit.
_IMITATED_CORES, _IMITATED_OTHERS = 0.3, 0.15  # Of the T1 slices, with and without contrast.
_POINTER_SHARE = 0.08
_LEAST_TYPE_WEIGHT = 0.2
_CLASSIC_POSE = spatial.Pose(20, (0.85, 1.15))


class Sample(NamedTuple):
    """What the loss needs.

    Attributes:
        image: Shape (1, size, size).
        bounds: From `map_bounds`.
        present: 1 with a finding, 0 without, and -1 if that is not known.
        types: The wanted probability of each type, times the weight of this slice's type.
        brain: False for a picture to refuse.
        sequence: An index into SEQUENCES, or -1.
    """

    image: Plane
    bounds: Plane
    present: int
    types: Plane
    brain: bool
    sequence: int


@dataclass(frozen=True)
class _Slice:
    """A slice on its way through the augmentations."""

    image: Plane
    masks: Masks
    present: bool | None
    types: Plane
    sequence: str
    brain: bool = True

    def sample(self) -> Sample:
        size = len(self.image) // 2  # No network's maps are finer.
        masks = {region: resized(mask, size) for region, mask in self.masks.items()}
        if self.present is False:
            masks = dict.fromkeys(REGIONS, np.zeros((size, size), np.float32))
        return Sample(
            self.image[None].astype(np.float32),
            map_bounds(masks, self.sequence, size),
            -1 if self.present is None else int(self.present),
            self.types * bool(self.present),
            self.brain,
            SEQUENCES.index(self.sequence) if self.sequence in SEQUENCES else -1,
        )

    def posed(self, matrix: NDArray[np.float64], size: int) -> _Slice:
        masks = {region: warp(matrix, mask, size) for region, mask in self.masks.items()}
        before, after = (sum(map(np.sum, each.values())) for each in (self.masks, masks))
        cropped = after < 0.3 * before * abs(np.linalg.det(matrix[:, :2]))
        present = None if cropped else self.present
        return replace(self, image=warp(matrix, self.image, size), masks=masks, present=present)


def draw_weights(examples: Sequence[Example], emphasis: dict[str, float]) -> NDArray[np.float64]:
    """Return each example's chance of being drawn.

    A group (one answer in one source) weighs the square root of its size, and so does a patient
    within a group. Rare groups and short series then count, without being learned by heart.
    """
    groups = [(e.row.source, e.present is not False and e.row.label) for e in examples]
    patients = [(g, e.row.person or e.row.path) for g, e in zip(groups, examples, strict=True)]
    sizes = Counter(patients)
    weights = np.array([sizes[patient] ** -0.5 for patient in patients])
    for group, count in Counter(groups).items():
        members = np.array([other == group for other in groups])
        weights[members] *= emphasis.get(group[0], 1) * count**0.5 / weights[members].sum()
    return np.asarray(weights / weights.sum())


def type_targets(
    examples: Sequence[Example], chances: NDArray[np.float64], types: Sequence[str], recipe: Recipe
) -> Plane:
    """Return each example's `Sample.types`.

    Within one sequence of one source, the commonest type is weighed down to the runner-up. So
    little is gained by telling the type from the scanner or the sequence.
    """
    targets = np.zeros((len(examples), len(types)), np.float32)
    drawn: dict[tuple[str, str], NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(types)))
    typed = [(n, e.row) for n, e in enumerate(examples) if e.present and e.row.label in types]
    for number, row in typed:
        drawn[row.source, row.sequence][types.index(row.label)] += chances[number]
    for number, row in typed:
        shares, kind = drawn[row.source, row.sequence], types.index(row.label)
        balance = np.sort(shares)[-2:][0] / shares[kind]
        targets[number, kind] = 1 if recipe.classic else np.clip(balance, _LEAST_TYPE_WEIGHT, 1)
    for number, example in enumerate(examples):
        if example.row.source in recipe.other_types and example.row.label not in types:
            targets[number] = 0.5 / len(types)
    return targets


class PlainSlices(Dataset[Sample]):
    """Examples as they are, for validation."""

    def __init__(self, examples: Sequence[Example], types: Sequence[str], recipe: Recipe) -> None:
        self.examples, self.recipe = examples, recipe
        self.chances = draw_weights(examples, recipe.emphasis)
        self.types = type_targets(examples, self.chances, types, recipe)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> Sample:
        plain = self._slice(index)
        return replace(plain, image=resized(plain.image, self.recipe.size)).sample()

    def _slice(self, number: int) -> _Slice:
        example = self.examples[number]
        return _Slice(*example.read(), example.present, self.types[number], example.row.sequence)


class TrainingSlices(PlainSlices):
    """One epoch of augmented slices. It depends on the seed and the epoch alone."""

    def __init__(
        self,
        examples: Sequence[Example],
        outliers: Sequence[NDArray[np.uint8]],
        types: Sequence[str],
        recipe: Recipe,
    ) -> None:
        super().__init__(examples, types, recipe)
        self.outliers = outliers
        self.donors = [e for e in examples if e.present and CORE in e.regions]
        self.midlines: dict[int, NDArray[np.float64] | None] = {}
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch's slices."""
        self.epoch = epoch
        rng = np.random.default_rng([self.recipe.seed, epoch])
        if self.recipe.classic:
            self.order = np.resize(rng.permutation(len(self.examples)), len(self))
        else:
            self.order = rng.choice(len(self.examples), len(self), p=self.chances)

    def __len__(self) -> int:
        batch = self.recipe.batch_size
        return -(-len(self.examples) // batch) * batch

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self.recipe.seed, self.epoch, index + 1])
        number, size = int(self.order[index]), self.recipe.size
        drawn = self._slice(number)
        side = len(drawn.image)
        if self.recipe.classic:
            drawn = drawn.posed(_CLASSIC_POSE.draw(rng, side, size), size)
            return replace(drawn, image=np.clip(drawn.image * rng.uniform(0.8, 1.2), 0, 1)).sample()
        if rng.random() < _OUTLIER_SHARE:
            image = draw_outlier(rng, self.outliers, drawn.image)
            drawn = _Slice(image, {}, None, drawn.types, "", brain=False)
        else:
            drawn = _imitation(rng, self._counterfactual(rng, number, drawn))
        chance = rng.random()
        # Without a mask, nothing would say whether a close view still holds the tumour.
        close = chance > 0.92 and (drawn.masks or not drawn.present)
        pose = spatial.CLOSE if close else spatial.DISTANT if chance < 0.05 else spatial.USUAL
        drawn = drawn.posed(pose.draw(rng, side, size), size)
        image = apply_some(rng, drawn.image, SCANNER)
        if rng.random() < _POINTER_SHARE:
            image = pointer(rng, image, next(iter(drawn.masks.values()), None))
        return replace(drawn, image=apply_some(rng, image, HANDLING)).sample()

    def _counterfactual(self, rng: Generator, number: int, drawn: _Slice) -> _Slice:
        if drawn.present is False and self.donors and rng.random() < _PASTE_SHARE:
            donor, masks = self.donors[rng.integers(len(self.donors))].read()
            if pasted := paste_tumor(rng, drawn.image, donor, masks[CORE]):
                # Where a tumour sits is part of its type, so a moved one has none.
                image, core = pasted
                return _Slice(image, {CORE: core}, True, 0 * drawn.types, "")
        elif drawn.present and drawn.masks and rng.random() < _MIRROR_SHARE:
            if number not in self.midlines:
                self.midlines[number] = find_midline(drawn.image)
            midline, keep = self.midlines[number], rng.random() < 0.25
            if midline is not None and (
                made := mirror_half(drawn.image, drawn.masks, midline, keep)
            ):
                return replace(drawn, image=made[0], masks=made[1] if keep else {}, present=keep)
        return drawn


def _imitation(rng: Generator, drawn: _Slice) -> _Slice:
    """At times, turn a contrast T1 into a plain one, or either into a T2."""
    core, contrast = drawn.masks.get(CORE), drawn.sequence == "t1c"
    share = _IMITATED_CORES if contrast and core is not None else _IMITATED_OTHERS
    located = drawn.masks or drawn.present is False
    if drawn.sequence not in ("t1", "t1c") or not located or rng.random() >= share:
        return drawn
    image = without_contrast(rng, drawn.image, core) if contrast else drawn.image
    if contrast and rng.random() < 0.55:
        return replace(drawn, image=image, sequence="t1")
    return replace(drawn, image=like_t2(rng, image, core), sequence="t2")
