"""One module for each check, named after it. Its `CHECK` is run on every draft."""
