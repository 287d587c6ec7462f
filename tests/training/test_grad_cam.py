from dataclasses import replace

import numpy as np
import pytest
import torch

from tumorsense.core.labels import TUMOR_TYPES
from tumorsense.models.folder import BUNDLED, WEIGHTS, read_spec, write_spec
from tumorsense.models.predictor import Model
from tumorsense.preprocess.slices import prepare
from tumorsense.readers.samples import sample_scans
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.training.export import export_network, restore_weights
from tumorsense.training.networks import build_network
from tumorsense.training.recipes import CLASSIC, EVIDENCE

HEALTHY, LESION = sample_scans()
SPEC = read_spec(BUNDLED)


def autograd_cam(network, image, label):
    """Grad-CAM as Selvaraju et al. define it, with its peak at 1."""
    seen = []
    hook = network.explained.register_forward_hook(lambda _, __, output: seen.append(output))
    logits = network.eval()(torch.from_numpy(image)[None, None])["logits"]
    hook.remove()
    (gradient,) = torch.autograd.grad(logits[0, TUMOR_TYPES.index(label)], seen[0])
    cam = (gradient.mean((2, 3), keepdim=True) * seen[0]).sum(1)[0].relu().detach().numpy()
    return cam / (cam.max() or 1)


def exported(network, folder, **fields):
    spec = SPEC.model_copy(update=fields)
    export_network(network, spec.size, folder / WEIGHTS)
    write_spec(folder, spec)
    return folder


def bundled_network():
    network = build_network(replace(EVIDENCE, backbone=SPEC.backbone, pretrained=False))
    restore_weights(network, (BUNDLED / WEIGHTS).read_bytes())
    return network


def test_the_shipped_heatmap_is_the_grad_cam_of_the_reported_class(analyzer):
    analysis = analyzer.analyze(LESION)
    prepared = prepare(LESION.pixels, SPEC.size)
    cam = autograd_cam(bundled_network(), prepared.image, analysis.label)
    expected = prepared.placement.to_slice(cam)
    np.testing.assert_allclose(analysis.heatmap, expected / expected.max(), atol=2e-3)


@pytest.mark.parametrize(
    ("recipe", "backbone"),
    [
        (CLASSIC, "resnet50"),
        (CLASSIC, "efficientnet_b0"),
        (CLASSIC, "vit_tiny_patch16_224"),
        (EVIDENCE, "efficientnet_b0"),
    ],
)
def test_other_backbones_export_their_true_grad_cam(recipe, backbone, tmp_path):
    torch.manual_seed(0)
    network = build_network(replace(recipe, backbone=backbone, size=96, pretrained=False))
    for weights in network.parameters():
        weights.data += 0.05 * torch.rand_like(weights) * (weights.ndim == 1)  # Some start at 0.
    image = prepare(LESION.pixels, 96).image
    (raw,) = Model(exported(network, tmp_path, size=96)).run([image])
    assert raw.evidence.max() > 0
    for label, evidence in zip(TUMOR_TYPES, np.maximum(raw.evidence, 0), strict=True):
        expected = autograd_cam(network, image, label)
        np.testing.assert_allclose(evidence / (evidence.max() or 1), expected, atol=2e-3)


def test_the_heatmap_degrades_when_the_trained_weights_are_randomised(analyzer, tmp_path):
    torch.manual_seed(0)
    network = bundled_network()
    for weights in network.backbone.parameters():
        if weights.ndim == 4:
            weights.data = weights.data.flatten()[torch.randperm(weights.numel())].view_as(weights)
    image = prepare(LESION.pixels, SPEC.size).image
    network.train()  # Let the normalisation adapt, or the map would be flat for a dull reason.
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1.0
        network(torch.from_numpy(np.stack([image, image[:, ::-1]]))[:, None])
    # A large bias makes it report a tumour whatever it sees, so that there is a map to judge.
    forced = SPEC.calibration.model_copy(update={"presence_bias": 50.0})
    broken = Analyzer(exported(network, tmp_path, calibration=forced, gate_threshold=-1e9))
    trained = analyzer.analyze(LESION)
    shares = [
        a.heatmap[trained.mask].sum() / a.heatmap.sum() for a in (trained, broken.analyze(LESION))
    ]
    assert shares[1] < shares[0] / 2
