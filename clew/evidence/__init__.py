"""The tools' results as searchable evidence, the facts that code derives from them, and helpers that read text."""
