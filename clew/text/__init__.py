"""Reading text. Nothing here imports the rest of clew."""
