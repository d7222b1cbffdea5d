"""The results file: its schema, checks, reading, writing and merging."""
