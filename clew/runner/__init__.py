"""Taking runs up: locking one, loading its tools and models, and driving the graph over it."""
