"""Evaluations: suites of tasks with answer keys, and batches of graded runs with confidence intervals."""
