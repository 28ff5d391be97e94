"""Holding an answer against its key. It shares no code with `clew.checks`, whose misses it is there to count."""
