"""Models that run in this process, with no key and no server to start."""
