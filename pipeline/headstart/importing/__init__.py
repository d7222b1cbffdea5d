"""Users' tables of runs that were trained by other code."""
