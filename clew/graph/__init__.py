"""The one graph: its state, routes and wiring, and the run that it works on."""
