"""This package holds every text that the model is shown, apart from the tools' own descriptions."""
