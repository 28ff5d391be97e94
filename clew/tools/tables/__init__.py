"""The one reader of tables, for files and results alike."""
