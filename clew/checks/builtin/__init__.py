"""Each module here is one check, and is named after it. Its `CHECK` is run on every draft."""
