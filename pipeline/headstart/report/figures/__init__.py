"""The tables and charts that a page may show."""
