"""The ledger as people see it: a timeline, a page and a LangSmith trace."""
