"""Our own message-passing network."""
