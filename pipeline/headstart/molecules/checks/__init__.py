"""What is refused in a data set, and why."""
