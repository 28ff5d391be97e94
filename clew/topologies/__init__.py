"""Each topology is a module that is named after it. Its `TOPOLOGY` says what it adds to the plain loop."""
