"""Programs that a model writes: reading their source, and running them in a sandbox."""
