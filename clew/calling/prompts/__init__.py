"""Deciding what the model sees, within its window."""
