"""Where heavy work is done, and what it costs: processes, clusters, meters and progress."""
