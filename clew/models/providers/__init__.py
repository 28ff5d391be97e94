"""One module for each prefix of a model's name. Its `connect(config)` gives the Model, and it is imported on use."""
