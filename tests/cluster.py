"""A real Dask scheduler with worker processes, on loopback."""

from distributed import LocalCluster


def loopback_cluster(workers=2):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
