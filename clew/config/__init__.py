"""Typed settings, presets, and every text that the model is shown."""
