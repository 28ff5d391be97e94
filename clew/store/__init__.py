"""Where ledgers and checkpoints are kept."""
