"""Spreading runs over machines, on a PostgreSQL store."""
