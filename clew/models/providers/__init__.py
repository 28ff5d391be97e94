"""One module for each prefix of a model's name. It is imported on use, and its `connect(config)` returns the Model."""
