#!/usr/bin/env bash
# Usage: recipes/fluency_ranker.sh DATA_FOLDER CHECKPOINT_FOLDER
set -euo pipefail
hf-detox train ranker --data "$1" --checkpoints "$2" --output "$(dirname "$0")/../hf_detox/models/weights/fluency_ranker"
