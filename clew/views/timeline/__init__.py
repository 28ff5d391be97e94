"""A run laid out in time, for the terminal and for a page. It needs the ledger alone."""
