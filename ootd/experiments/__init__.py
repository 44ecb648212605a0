"""Whole jobs on the benchmark: training a run and scoring it."""
