"""This package checks a draft against the evidence. Each check is a pure function in a module of its own."""
