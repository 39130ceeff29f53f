"""Speed and memory, as ratios within one run. Start each with `python -m benchmarks.NAME`."""
