"""Runs in a PostgreSQL database, which many machines can share."""
