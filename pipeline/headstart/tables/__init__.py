"""Users' tables, read as they were really saved."""
