"""A folder of DICOM studies, put through each interface as its users would."""

import csv
import json
from contextlib import closing
from typing import NamedTuple
from urllib.request import urlopen

import pydicom

from tests.builders.app import Visitor, app_client
from tests.builders.dicom import zip_folder
from tests.builders.pacs import Archive, NodeProcess, store
from tests.builders.server import post, serving
from tests.builders.terminal import records, run
from tumorsense import Analyzer
from tumorsense.readers.discovery.find import find_items
from tumorsense.writers.files import result_files
from tumorsense.writers.records import analysis_record, json_line


class Output(NamedTuple):
    """An interface's records, if it gives any, and all that it wrote, by name."""

    records: list[dict]
    files: dict[str, bytes]


def written(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def through_python(folder, model, home):
    analyses = list(map(Analyzer(model, threads=1).analyze, find_items([folder])))
    files = {}
    for number, analysis in enumerate(analyses):
        made = result_files(analysis, dicom=True) | {"repr": repr(analysis).encode()}
        files |= {f"{number}/{name}": content for name, content in made.items()}
    return Output([json.loads(json_line(analysis_record(each))) for each in analyses], files)


def through_predict(folder, model, home, *options):
    outputs = "--out", "out", "--csv", "table.csv", "--dicom", "--json"
    result = run("predict", folder, "--model", model, *outputs, *options, cwd=home)
    assert result.stdout, result.stderr
    printed = {"stdout": result.stdout.encode(), "stderr": result.stderr.encode()}
    return Output(records(result.stdout), written(home) | printed)


def through_http(folder, model, home, **options):
    """Upload a zip of the whole folder, and one of each folder in it. All bear its name."""
    found, files = [], {}
    asked = dict.fromkeys(["overlay", "mask", "regions", "report"], True) | options
    with serving(model) as client:
        for number, part in enumerate([folder, *sorted(folder.glob("*/"))]):
            content = zip_folder(part, home / f"{number}.zip").read_bytes()
            answer = post(client, content, f"{folder.name}.zip", **asked)
            files[f"{number}/answer"] = f"{answer.headers}{answer.text}".encode()
            if answer.is_success:
                found.append(answer.json())
                for kind, uri in found[-1]["outputs"].items():
                    with urlopen(uri) as data:  # A data: URI.
                        files[f"{number}/{kind}"] = data.read()
    return Output(found, files)


def through_pacs(folder, model, home):
    images = [pydicom.dcmread(path) for path in sorted(folder.rglob("IM*"))]
    with (
        closing(Archive()) as archive,
        closing(NodeProcess(home, archive.port, "--quiet-seconds", 0, "--model", model)) as node,
    ):
        store(node.port, images)
        node.wait_for_line("done, [1-9]", times=len({each.StudyInstanceUID for each in images}))
        notes = {name: text for name, text in written(home).items() if not name.endswith(".dcm")}
    return Output([], notes | {f"{uid}.dcm": each for uid, each in archive.objects.items()})


def through_app(folder, model, home):
    with app_client(model) as client:
        visitor = Visitor(client)
        rows = visitor.add({f"{folder.name}/{name}": one for name, one in written(folder).items()})
        files = dict(visitor.file(kind) for kind in ("csv", "json"))
        for row in rows:
            offered = [kind for kind, _ in visitor.detail(row)["files"]]
            files |= dict(visitor.file(kind, row) for kind in offered)
        return Output([visitor.record(row) for row in rows], files)


def through_evaluate(folder, model, home, label):
    """Its records are the rows of predictions.csv."""
    (home / "data.csv").write_text(f"path,label\n{folder},{label}\n")
    result = run("evaluate", "data.csv", "--model", model, "--out", "out", cwd=home)
    assert result.returncode == 0, result.stderr
    files = written(home / "out")
    return Output(list(csv.DictReader(files["predictions.csv"].decode().splitlines())), files)
