"""Holding a draft against the evidence: pure functions, one module a check."""
