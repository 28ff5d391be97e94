"""Each module here is one check, and is named after it. Its function `check` is run on every draft."""
