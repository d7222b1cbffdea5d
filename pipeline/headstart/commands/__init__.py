"""The subcommands. Each imports its machinery only when called, so `--help` is instant."""
