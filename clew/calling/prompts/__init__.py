"""This package decides what the model sees, and fits it into the context window."""
