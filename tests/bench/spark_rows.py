"""Times the MLP on a million rows in Spark: spark_rows.py BUILD_FOLDER CONNECTOR_JAR."""

import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from cluster import apply, cluster, transformer
from engines import CORES, ENVIRONMENT, HERE, MODELS, Build

ROWS = 1_000_000
ROUNDS = 3


def write_rows(folder):
    folder.mkdir()
    for part in range(CORES):
        count = len(range(part, ROWS, CORES))
        numbers = np.random.default_rng(part).standard_normal(count * 64, dtype=np.float32)
        x = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * 64, numbers)
        settings = {"row_group_size": 20_000, "use_dictionary": False, "compression": None}
        pq.write_table(pa.table({"x": x}), folder / f"{part}.parquet", **settings)


def resident_megabytes(home):
    """Finds the executor by its working folder."""
    (work,) = home.glob("work/*/0")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").samefile(work):
                return int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1]) >> 10
    raise RuntimeError("the executor has stopped")


def main(build, connector):
    subprocess.run([sys.executable, "-B", HERE / "models.py", MODELS, "mlp"], check=True)
    os.environ.update(ENVIRONMENT, BENCH_ONNX_MODEL=str(MODELS / "mlp.onnx"))
    peer = build.fetch("onnxruntime").split(os.pathsep)
    spark_jars = str(Path(pyspark.__file__).parent / "jars" / "*")
    command = build.java("OnnxRuntimeUdf", os.pathsep.join([*peer, spark_jars]))
    classes = command[-2].split(os.pathsep)[0]
    udf = Path(shutil.make_archive(classes, "zip", classes)).replace(f"{classes}.jar")

    jars = [connector, *build.paths["class_path"].split(os.pathsep), *peer, udf]
    settings = {
        # With the whole heap resident from the start, only native memory can grow.
        "spark.executor.extraJavaOptions": "-Xms1g -XX:+AlwaysPreTouch",
        "spark.sql.files.maxPartitionBytes": "1g",
    }
    with cluster(jars, 1, CORES, settings) as (spark, home):
        write_rows(home / "rows")
        frame = spark.read.parquet(str(home / "rows"))
        spark.udf.registerJavaFunction("onnx", "bench.OnnxRuntimeUdf", "float")
        scored = apply(transformer(spark, MODELS / "mlp.pt2", InputCols=["x"]), frame)
        jobs = {
            "Torchlink": lambda: scored.selectExpr("sum(prediction[0])"),
            "ONNX Runtime UDF": lambda: frame.selectExpr("sum(onnx(x))"),
            "Reading alone": lambda: frame.selectExpr("sum(x[0])"),
        }
        seconds, totals, resident = {name: [] for name in jobs}, {}, []
        for _ in range(1 + ROUNDS):
            for name, job in jobs.items():
                start = time.perf_counter()
                totals[name] = job().collect()[0][0]
                seconds[name].append(time.perf_counter() - start)
            resident.append(resident_megabytes(home))

    if not math.isclose(totals["Torchlink"], totals["ONNX Runtime UDF"], rel_tol=1e-5):
        sys.exit(f"The results differ: {totals}")
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, (first, *later) in seconds.items():
        spread = f"{min(later):.2f} to {max(later):.2f}"
        print(f"{name:18}{medians[name]:6.2f} s ({spread}; first run {first:.2f})")
    print(f"Ratio: {medians['ONNX Runtime UDF'] / medians['Torchlink']:.2f}")
    print("The executor's resident MiB after each round:", *resident)


if __name__ == "__main__":
    main(Build(Path(sys.argv[1])), sys.argv[2])
