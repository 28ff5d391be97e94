"""Evaluations: suites of tasks with keys, and batches of runs that know their noise."""
