from dataclasses import replace

import numpy as np
import pytest
import torch

from tumorsense.core.labels import TUMOR_LABELS
from tumorsense.models.folder import BUNDLED, read_spec, write_spec
from tumorsense.models.predictor import Model
from tumorsense.models.spec import WEIGHTS, Network, Spec
from tumorsense.preprocess.slices import prepare
from tumorsense.readers.samples import sample_scans
from tumorsense.training.export import Exporter, restore_weights
from tumorsense.training.networks.build import build_network
from tumorsense.training.networks.pooling import Classes
from tumorsense.training.recipes import CLASSIC, DINOV2, EVIDENCE, RECIPES

HEALTHY, LESION = sample_scans()
SPEC = read_spec(BUNDLED)
CLASSES = Classes(3, True)


def autograd_cam(network, image, label):
    """Grad-CAM as Selvaraju et al. define it, with its peak at 1."""
    seen = []
    hook = network.explained.register_forward_hook(lambda _, __, output: seen.append(output))
    logits = network.eval()(torch.from_numpy(image)[None, None])["logits"]
    hook.remove()
    (gradient,) = torch.autograd.grad(logits[0, TUMOR_LABELS.keys.index(label)], seen[0])
    cam = (gradient.mean((2, 3), keepdim=True) * seen[0]).sum(1)[0].relu().detach().numpy()
    return cam / (cam.max() or 1)


def bundled_network():
    recipe = replace(RECIPES[SPEC.recipe], backbone=SPEC.backbone, size=SPEC.size, pretrained=False)
    network = build_network(recipe, CLASSES)
    restore_weights(network, (BUNDLED / WEIGHTS).read_bytes(), SPEC.labels, SPEC.labels)
    return network


def test_the_shipped_heatmap_is_the_grad_cam_of_the_reported_class(analyzer):
    analysis = analyzer.analyze(LESION)
    prepared = prepare(LESION.pixels, SPEC.size)
    cam = autograd_cam(bundled_network(), prepared.image, analysis.label)
    expected = prepared.placement.to_slice(cam)
    # Autograd runs in floating point, and the shipped network rounds its activations to 8 bits.
    assert np.corrcoef(analysis.heatmap.ravel(), expected.ravel())[0, 1] > 0.99
    np.testing.assert_allclose(analysis.heatmap, expected / expected.max(), atol=0.15)


@pytest.mark.parametrize(
    ("recipe", "backbone"),
    [
        (CLASSIC, "resnet10t"),
        (CLASSIC, "test_vit"),
        (EVIDENCE, "test_efficientnet"),
        (DINOV2, "test_vit"),
    ],
)
def test_each_network_exports_its_true_grad_cam(recipe, backbone, tmp_path):
    torch.manual_seed(0)
    recipe = replace(recipe, backbone=backbone, size=96, pretrained=False)
    network = build_network(recipe, CLASSES)
    for weights in network.parameters():
        weights.data += 0.1 * torch.randn_like(weights) * (weights.ndim == 1 or not weights.any())
    Exporter(recipe, CLASSES).write(network, tmp_path / WEIGHTS)
    write_spec(tmp_path, Spec(name="test", networks=(Network(backbone=backbone, size=96),)))
    image = prepare(LESION.pixels, 96).image
    (outputs,) = Model(tmp_path).run([image])
    assert outputs.evidence.max() > 0
    for label, evidence in zip(TUMOR_LABELS.types, np.maximum(outputs.evidence, 0), strict=True):
        expected = autograd_cam(network, image, label)
        np.testing.assert_allclose(evidence / (evidence.max() or 1), expected, atol=2e-3)
    assert b"site-packages" not in (tmp_path / WEIGHTS).read_bytes()


def test_the_heatmap_degrades_when_the_trained_weights_are_randomised(analyzer):
    torch.manual_seed(0)
    trained, network = analyzer.analyze(LESION), bundled_network()
    for weights in network.backbone.parameters():
        if weights.ndim in (2, 4):
            weights.data = weights.data.flatten()[torch.randperm(weights.numel())].view_as(weights)
    prepared = prepare(LESION.pixels, SPEC.size)
    with torch.no_grad():
        evidence = network.eval()(torch.from_numpy(prepared.image)[None, None])["evidence"]
    broken = evidence[0, TUMOR_LABELS.keys.index(trained.label)].numpy()
    # Its strongest twentieth, so that there is a map to judge even if nothing is found.
    broken = prepared.placement.to_slice(np.maximum(broken - np.quantile(broken, 0.95), 0))
    shares = [heat[trained.mask].sum() / heat.sum() for heat in (trained.heatmap, broken)]
    assert shares[1] < shares[0] / 2
