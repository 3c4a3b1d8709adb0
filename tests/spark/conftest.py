"""Tests against real Spark, which takes a while to start. Only `make test-spark` collects them."""

import os

import pytest

from bench.spark_session import local_session
from tests.support.command import ROOT

collect_ignore_glob = [] if os.environ.get("EVTOK_TEST_SPARK") else ["test_*.py"]

# Compiling for longer would pay only in longer tests.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    """A folder that the executors' Python workers look at; see daemon.py."""
    return tmp_path_factory.mktemp("orders")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, orders):
    """A master, two workers and their executors, which are processes of their own."""
    settings = {
        "spark.sql.session.timeZone": "Europe/Prague",
        "spark.sql.shuffle.partitions": "1",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.python.daemon.module": "tests.spark.daemon",
        "spark.executorEnv.PYTHONPATH": os.pathsep.join([str(ROOT), os.environ["PYTHONPATH"]]),
        "spark.executorEnv.EVTOK_TEST_ORDERS": str(orders),
        "spark.deploy.maxExecutorRetries": "-1",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "10min",
        "spark.cores.max": "2",
    }
    folder = tmp_path_factory.mktemp("spark")
    with local_session("local-cluster[2,1,1024]", folder, settings) as session:
        yield session
