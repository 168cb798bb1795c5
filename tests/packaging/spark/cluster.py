"""A Spark cluster on loopback, whose executors are JVMs of their own."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession


@contextmanager
def cluster(jars, executors, cores, settings):
    """Gives a session, and a scratch folder that has the executors' logs under work/."""
    with tempfile.TemporaryDirectory(prefix="torchlink-spark", ignore_cleanup_errors=True) as name:
        # Workers write under Spark's home, so they get one of their own.
        home = Path(name)
        for part in ("bin", "jars", "python"):
            (home / part).symlink_to(Path(pyspark.__file__).parent / part)
        os.environ.update(
            SPARK_HOME=name,
            SPARK_LOCAL_DIRS=name,
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_SCALA_VERSION="2.13",
            PYSPARK_PYTHON=sys.executable,
            XDG_CACHE_HOME=name,
        )
        settings = {
            "spark.master": f"local-cluster[{executors},{cores},1024]",
            "spark.cores.max": executors * cores,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.jars": ",".join(map(str, jars)),
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": str(home / "warehouse"),
            **settings,
        }
        spark = SparkSession.builder.config(map=settings).getOrCreate()
        driver = spark.sparkContext._gateway.proc
        try:
            yield spark, home
        finally:
            spark.stop()
            driver.stdin.close()
            driver.wait()


def strings(spark, *items):
    array = spark.sparkContext._gateway.new_array(spark._jvm.String, len(items))
    for i, item in enumerate(items):
        array[i] = item
    return array


def transformer(spark, model, **settings):
    """Returns a Java TorchTransformer. InputCols=["x"] stands for setInputCols("x")."""
    stage = spark._jvm.dev.torchlink.spark.TorchTransformer().setModel(model.read_bytes())
    for name, value in settings.items():
        getattr(stage, f"set{name}")(strings(spark, *value) if isinstance(value, list) else value)
    return stage


def apply(stage, frame):
    return type(frame)(stage.transform(frame._jdf), frame.sparkSession)
