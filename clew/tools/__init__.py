"""The tool interface, the built-in tools, and the packs, which are sets of tools that a setting turns on."""
