"""Every text that the model is shown, apart from tools' own descriptions."""
