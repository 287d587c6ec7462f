#!/usr/bin/env bash
# Trains the bundled model from the reference data, and writes its card from the test split.
# Usage: scripts/rebuild_model.sh DATA OUT. Run it again to resume.
set -euo pipefail
data=$1 out=$2 scripts=$(dirname "$0")
model=$out/tumorsense

python "$scripts/training_table.py" "$data" "$out"
# One fold without medpix and val gives the calibration. The final fit goes on from it, on all.
[ -f "$model/model.json" ] || tumorsense train "$out/table.csv" --out "$model" --recipe dinov2 \
    --leave-out medpix --warm-start --minutes 60 \
    --emphasis cheng --emphasis web --emphasis medpix --emphasis pgbm --emphasis pgbm \
    --other-types medpix --noisy medpix --noisy web \
    --refuse "$out/refuse_train" --notes "$scripts/model_notes.md"

tumorsense evaluate "$out/table.csv" --split test --model "$model" \
    --refuse "$out/refuse_test" --out "$out/evaluation"
cp "$out/evaluation/card.md" "$model/README.md"
# To ship it, copy the folder's files (not cross-validation) to src/tumorsense/models/default,
# and run readme_figures.py on $out/evaluation/metrics.json.
