"""Outlines and heatmaps, for the bundled kind of model and for others."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from tests.builders.heads import LEFT_BALL, BallPredictor, analyze_balls, ball_analyzer, head_scan
from tests.builders.models import write_model
from tumorsense.core.labels import LabelSet
from tumorsense.models.spec import Calibration, Network
from tumorsense.runtime.analyzer import Analyzer

HEAD = head_scan(LEFT_BALL, spacing=(4.0, 2.0, 2.0))
PICTURE = HEAD.pixels[22]
either = pytest.mark.parametrize("source", [PICTURE, HEAD], ids=["picture", "volume"])


def with_regions(change):
    """Return an Analyzer whose region maps are changed by a function."""
    analyzer = ball_analyzer(regions=True)
    (predictor,) = analyzer.model.predictors
    run = predictor.run
    predictor.run = lambda images: [replace(o, regions=change(o.regions)) for o in run(images)]
    return analyzer


@either
def test_the_mask_is_the_core_on_t1_and_the_whole_abnormality_on_t2_and_flair(source):
    def outlined(sequence):
        analysis = analyze_balls(source, regions=True, sequence=lambda _: sequence)
        return analysis.mask_region, analysis.mask.sum()

    region, core = outlined("t1c")
    assert region == "core" and outlined("t1") == outlined(None) == ("core", core)
    assert outlined("t2") == outlined("flair") == outlined([0, 0, 5, 5])
    assert outlined("flair")[0] == "whole" and outlined("flair")[1] > 1.3 * core


@either
def test_a_finding_whose_core_map_is_empty_is_outlined_all_the_same(source):
    analysis = with_regions(lambda maps: np.full_like(maps, -9)).analyze(source)
    np.testing.assert_array_equal(analysis.mask, analyze_balls(source).mask)


@either
def test_regions_are_nested_and_hold_the_peak_whatever_the_maps_say(source):
    analysis = with_regions(lambda maps: maps[[1, 2, 0]]).analyze(source)
    masks = analysis.segmentation.masks
    assert masks["enhancing"].any() and not (masks["enhancing"] & ~masks["core"]).any()
    assert analysis.mask.flat[analysis.heatmap.argmax()] and analysis.heatmap.max() == 1


@either
def test_any_class_has_a_heatmap_even_when_nothing_is_found(source):
    spec = {"calibration": Calibration(presence_bias=-12)}
    analysis = pickle.loads(pickle.dumps(analyze_balls(source, bias=-12, spec=spec)))
    assert analysis.label == "no_tumor" and not analysis.heatmap.any()
    heatmap = analysis.heatmap_of("glioma")
    assert heatmap.max() == 1 and analysis.scan.pixels.flat[heatmap.argmax()] >= 1000
    assert analysis.view(label="glioma").heatmap.shape == analysis.view().heatmap.shape
    assert not analysis.heatmap_of("no_tumor").any()
    with pytest.raises(ValueError, match="not one of the labels"):
        analysis.heatmap_of("cyst")


@either
def test_a_model_has_its_own_labels_and_maps(source, five_label_model):
    analysis = Analyzer(five_label_model).analyze(source)
    assert (analysis.headline, analysis.mask_region) == ("Most like lymphoma", "lesion")
    assert len(analysis.probabilities) == 5 and {*np.unique(analysis.regions)} == {0, 5, 6, 7}
    np.testing.assert_array_equal(analysis.heatmap_of("lymphoma"), analysis.heatmap)


@either
@pytest.mark.parametrize("outputs", [None, ("logits", "evidence")])
def test_a_model_without_a_negative_label_always_names_a_class(source, outputs, tmp_path):
    networks = (Network(backbone="none", size=96, outputs=outputs),)
    folder = write_model(tmp_path, LabelSet(("low", "high")), networks=networks)
    analysis = Analyzer(folder).analyze(source)
    assert (analysis.status, analysis.label, analysis.found) == ("ok", "high", True)
    assert analysis.heatmap.max() == 1 and analysis.mask.any() == (outputs is None)


@pytest.mark.parametrize("source", [HEAD.pixels[10], head_scan()], ids=["picture", "volume"])
def test_a_class_that_need_not_be_a_lesion_gets_no_outline_where_the_maps_are_empty(
    source, tmp_path
):
    analysis = Analyzer(write_model(tmp_path, LabelSet(("old", "young")))).analyze(source)
    assert analysis.label == "young" and not analysis.mask.any() and not analysis.lesions


def test_a_fast_network_hands_only_doubtful_slices_to_the_next():
    fast = Network(backbone="none", size=64, hands_over_below=0.9)
    analyzer = ball_analyzer(spec={"networks": (fast, Network(backbone="none", size=96))})
    _, strong = analyzer.model.predictors = BallPredictor(ceiling=0.5), BallPredictor()
    assert analyzer.analyze(HEAD.pixels[10]).cleared and not strong.images
    assert analyzer.analyze(PICTURE).logits == analyze_balls(PICTURE).logits
    assert [image.shape for image in strong.images] == [(96, 96)]


def test_the_type_of_a_study_comes_from_its_mass_and_not_from_oedema():
    analyzer = ball_analyzer(regions=True)
    (predictor,) = analyzer.model.predictors
    run = predictor.run

    def mostly_oedema(outputs):
        """Only the widest cuts show a core. The others, which are more, say glioma."""
        if (outputs.outline > 0).sum() > 200:
            return outputs
        regions = np.stack([outputs.regions[0], *np.full_like(outputs.regions[1:], -9)])
        return replace(outputs, regions=regions, logits=outputs.logits + np.float32([20, 0, 0, 0]))

    predictor.run = lambda images: [*map(mostly_oedema, run(images))]
    assert analyzer.analyze(HEAD).label == "meningioma"


def test_jupyter_gets_a_picture():
    assert analyze_balls(PICTURE)._repr_png_().startswith(b"\x89PNG")
