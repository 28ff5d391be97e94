"""This package asks a model for its next turn, and reads its reply."""
