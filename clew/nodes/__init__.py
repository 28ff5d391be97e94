"""This package holds the graph's nodes. Each reads a lane of the ledger and appends to it."""
