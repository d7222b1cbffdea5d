"""SpookyNet, written from its paper."""
