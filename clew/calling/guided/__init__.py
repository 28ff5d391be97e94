"""Guided calling, for the smallest models: code lays out the options, and the model makes one small choice a call."""
