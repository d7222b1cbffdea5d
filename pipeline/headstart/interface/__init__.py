"""What `import headstart` offers. The commands are a thin layer on it."""
