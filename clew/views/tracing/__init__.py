"""Traces for LangSmith. They are written from the ledger, so they show its entries and not LangGraph's internals."""
