"""What the tools' results establish, indexed and summed by code."""
