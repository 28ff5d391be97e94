"""Traces for LangSmith. They are written from the ledger, so they hold what it holds and none of the plumbing."""
