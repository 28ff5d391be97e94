"""`sql`: one read-only DuckDB query over results, and over the files of a folder."""
