"""Rewrite the README's table of results from the bundled model's evaluation on `test`.

Usage: python scripts/readme_figures.py METRICS_JSON
"""

import json
import re
import sys
from pathlib import Path

from tumorsense.models.folder import BUNDLED, read_spec

README = Path(__file__).parents[1] / "README.md"
MEASURES = {
    "Tumours found": "sensitivity",
    "Tumour-free pictures called so": "specificity",
    "Type right, when a tumour is found": "type_accuracy",
    "Answers marked `ok`": "ok_share",
    "`ok` answers that are right": "ok_accuracy",
    "Tumours cleared as an `ok` `no_tumor`": "confident_miss",
    "Grad-CAM peak inside the tumour": "cam_hit",
}


def percent(figure: dict[str, float] | None) -> str:
    if figure is None:
        return "no outlines"
    return f"{figure['value']:.1%} ({100 * figure['low']:.0f}–{100 * figure['high']:.0f})"


def main(metrics: Path) -> None:
    left_out = read_spec(BUNDLED).training["cross_validation"]["left_out"]["slices"]
    columns = {
        "Other hospitals, by a model trained without them": left_out,
        "New patients, by the bundled model": json.loads(metrics.read_bytes())["clean"]["slices"],
    }
    sizes = (f"{c['scans']:,} of {c['patients']:,} patients" for c in columns.values())
    lines = [["(95% interval)", *columns], ["---"] * 3, ["Pictures", *sizes]]
    lines += [
        [name, *(percent(c[key]) for c in columns.values())] for name, key in MEASURES.items()
    ]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    text = README.read_text(encoding="utf-8")
    README.write_text(
        re.sub(r"(?m)^\| \(95% interval\).*\n(\|.*\n)*", table, text), encoding="utf-8"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
