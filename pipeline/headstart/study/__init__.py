"""The study file, and everything that turns it into runs."""
