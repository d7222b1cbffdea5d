"""Ties the tags of a Markdown page to a results file."""
