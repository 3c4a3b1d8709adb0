"""A real Dask scheduler and worker processes, all on 127.0.0.1."""

import contextlib
import logging

import dask
import distributed

from tests.support import assassin


@contextlib.contextmanager
def local_client(workers, start_method="spawn"):
    """With "forkserver" a killed worker is back at once. But its environment is that of the first
    such cluster, so it is not for tests that point a bucket's client at a local server."""
    loopback = "127.0.0.1:0"
    settings = {
        "distributed.worker.multiprocessing-method": start_method,
        # By default a cluster gives up on a worker that is away 15 s after it was once lost.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=loopback,
            worker_dashboard_address=loopback,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            memory_limit="2GB",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


class Assassin(distributed.WorkerPlugin):
    """Arms each worker, also those that replace the dead."""

    name = "assassin"

    def __init__(self, folder):
        self.folder = folder

    def setup(self, worker):
        assassin.arm(self.folder)

    def teardown(self, worker):
        assassin.disarm()
