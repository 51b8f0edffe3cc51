#!/usr/bin/env bash
# Usage: recipes/guard.sh DATA_FOLDER CHECKPOINT_FOLDER
set -euo pipefail
hf-detox train guard --data "$1" --checkpoints "$2" --output "$(dirname "$0")/../hf_detox/models/weights/guard"
