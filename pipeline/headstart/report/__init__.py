"""Everything that is said about a study. It reads nothing but the results file."""
