"""This package reads a model's reply as calls, a draft, or a correction to send back."""
