"""One seam in front of every kind of model."""
