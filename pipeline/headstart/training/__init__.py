"""Fitting one model to given examples: the shared loop, and what it saves."""
