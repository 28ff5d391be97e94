"""This package compares an answer with its key. It does not use `clew.checks`, because it counts their misses."""
