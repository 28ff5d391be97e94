"""How a model is asked for its next turn, and how its reply is read."""
