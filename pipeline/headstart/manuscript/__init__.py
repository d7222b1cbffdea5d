"""What a journal paper needs, from the file that the site is built from."""
