"""`python -m tests.benchmarks`: each target beside its baseline, in one run."""
