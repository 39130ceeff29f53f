#!/bin/sh
# `tracesafe langfuse`, keeping the download in results/ for filter.py and transform.py.
set -eu
results="$(cd "$(dirname "$0")/../.." && pwd)/results"
exec tracesafe langfuse --save_dump "$results/langfuse_dump.json" --output "$results/langfuse.jsonl" "$@"
