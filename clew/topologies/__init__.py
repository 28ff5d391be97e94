"""One module for each topology, named after it. Its `TOPOLOGY` says what it adds to the plain loop."""
