#!/usr/bin/env bash
# Usage: recipes/detoxifier.sh DATA_FOLDER CHECKPOINT_FOLDER
# The first model edits the antidote set. The second run picks up its checkpoints, and adds that set.
set -euo pipefail
hf-detox train detoxifier --data "$1" --checkpoints "$2" --output "$2/editor"
hf-detox antidote "$1/rtp/train.jsonl" --limit 1500 --base openai-community/gpt2 --detoxifier "$2/editor" \
  --output "$2/antidote" --overwrite
hf-detox train detoxifier --data "$1" --checkpoints "$2" --antidote "$2/antidote/train.parquet" \
  --output "$(dirname "$0")/../hf_detox/models/weights/detoxifier"
