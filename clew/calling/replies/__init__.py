"""Reading a model's reply as calls, a draft, or something to send back."""
