"""`headstart init`: a new study folder."""
