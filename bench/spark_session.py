"""A Spark session that listens on 127.0.0.1 alone, and keeps its files in one folder."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock


@contextlib.contextmanager
def local_session(master: str, folder: Path, settings: dict[str, str]) -> Iterator[Any]:
    import pyspark
    from pyspark.sql import SparkSession

    # The workers of `local-cluster` write below Spark's home, so they get one of links.
    home = folder / "home"
    home.mkdir(parents=True)
    for name in "bin", "jars", "python":
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    (home / "RELEASE").touch()
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(folder / "local"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    } | settings
    with mock.patch.dict(os.environ, environment):
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
