"""What a worker process does: an uploaded file in, the JSON answer out."""

import base64

from tumorsense.core.analysis import Analysis
from tumorsense.readers.discovery.group import Grouper
from tumorsense.readers.files import File
from tumorsense.readers.read import only_item
from tumorsense.runtime.analyzer import Analyzer
from tumorsense.server.schema import ModelInfo, Options
from tumorsense.writers.figure import figure_png
from tumorsense.writers.files import mask_file
from tumorsense.writers.records import analysis_record, json_line
from tumorsense.writers.report import case_report


def describe(analyzer: Analyzer) -> ModelInfo:
    """Describe the model."""
    model = analyzer.model
    return ModelInfo(
        model=model.identity,
        labels=model.spec.labels,
        backbone=model.spec.backbone,
        input_size=model.spec.size,
        outlines=model.outlines,
    )


def answer(analyzer: Analyzer, file: File, options: Options) -> str:
    """Analyse the one scan in a file."""
    grouper = Grouper(None)
    item = only_item([*grouper.named(file), *grouper.loose_studies()], file.name)
    analysis = analyzer.analyze(item, options.series or None)
    return json_line(analysis_record(analysis) | {"outputs": _outputs(analysis, options)})


def _outputs(analysis: Analysis, options: Options) -> dict[str, str]:
    outputs = {}
    if options.overlay:
        outputs["overlay"] = _data_uri("image/png", figure_png(analysis))
    if options.mask and (mask := mask_file(analysis)):
        name, content = mask
        media_type = "image/png" if name.endswith(".png") else "application/gzip"
        outputs["mask"] = _data_uri(media_type, content)
    if options.report:
        outputs["report"] = _data_uri("text/html;charset=utf-8", case_report(analysis).encode())
    return outputs


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
