"""Run each as `python -m benchmarks.NAME DATA`. docs/benchmarks.md describes the folder DATA."""
