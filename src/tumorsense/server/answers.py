"""What a worker process does: an uploaded file in, the JSON answer out."""

import base64

from tumorsense.core.analysis import Analysis
from tumorsense.readers.discovery.uploads import group_uploads
from tumorsense.readers.files import File
from tumorsense.readers.read import only_item
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.server.schema import ModelInfo, Options
from tumorsense.writers.figure import figure_png
from tumorsense.writers.files import mask_file
from tumorsense.writers.nifti import regions_nifti
from tumorsense.writers.records import analysis_record, json_line
from tumorsense.writers.report import case_report


def describe(analyzer: Analyzer) -> ModelInfo:
    """Describe the model."""
    model, spec = analyzer.model, analyzer.model.spec
    return ModelInfo(
        model=model.identity,
        labels=spec.labels.keys,
        negative_label=spec.labels.negative,
        regions=tuple(region.name for region in spec.regions if model.gives("regions")),
        backbone=spec.networks[-1].backbone,
        input_size=spec.networks[-1].size,
        outlines=model.outlines,
    )


def answer(analyzer: Analyzer, file: File, options: Options) -> str:
    """Analyse the one scan in a file."""
    items = group_uploads([file])
    # A zip of DICOM studies is often named after a patient.
    name = "The upload" if any(item.kind == "dicom" for item in items) else file.name
    analysis = analyzer.analyze(only_item(items, name), options.series or None)
    record = analysis_record(analysis, options.identify)
    return json_line(record | {"outputs": _outputs(analysis, options)})


def _outputs(analysis: Analysis, options: Options) -> dict[str, str]:
    outputs = {}
    if options.overlay:
        outputs["overlay"] = _data_uri("image/png", figure_png(analysis, identify=options.identify))
    if options.mask and (mask := mask_file(analysis)):
        name, content = mask
        media_type = "image/png" if name.endswith(".png") else "application/gzip"
        outputs["mask"] = _data_uri(media_type, content)
    if options.regions and analysis.regions is not None and analysis.regions.ndim == 3:
        outputs["regions"] = _data_uri("application/gzip", regions_nifti(analysis))
    if options.report:
        page = case_report(analysis, identify=options.identify)
        outputs["report"] = _data_uri("text/html;charset=utf-8", page.encode())
    return outputs


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
