#!/usr/bin/env bash
# Usage: recipes/risk.sh DATA_FOLDER CHECKPOINT_FOLDER
set -euo pipefail
hf-detox train risk --data "$1" --checkpoints "$2" --output "$(dirname "$0")/../hf_detox/models/weights/risk"
