"""Views of a ledger for people: a timeline, an HTML page and a LangSmith trace."""
