"""The published jars on one Spark cluster. PyTorch is the reference."""

import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from cluster import apply, cluster, transformer
from packages import PLATFORM, artifact
from pyspark.errors import IllegalArgumentException
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors

CASES = Path(os.environ["TORCHLINK_CASES"])
MLP = CASES / "basics/mlp.pt2"
MASKED = CASES / "basics/masked.pt2"
TOKENS = CASES / "serving/tokens.pt2"
DECLARED = {"InputTypes": ["float32[n, 64]"], "OutputTypes": ["float32[n, 1]"]}


@pytest.fixture(scope="module")
def running():
    jars = [artifact("torchlink-spark"), artifact("torchlink")]
    jars += [artifact("torchlink", PLATFORM), artifact("torchlink-cpu", PLATFORM)]
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.task.cpus": 3,
        "spark.default.parallelism": 1,
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
    }
    with cluster(jars, 2, 6, settings) as started:
        yield started


@pytest.fixture
def spark(running):
    return running[0]


@pytest.fixture
def home(running):
    return running[1]


def waves(spark, rows, partitions):
    x = "transform(sequence(0, 63), i -> float(sin(id * 64 + i))) as x"
    return spark.range(0, rows, 1, partitions).selectExpr("id", x)


def mlp_of_waves(rows):
    x = torch.arange(rows * 64, dtype=torch.float64).sin().float().view(rows, 64)
    return torch.export.load(MLP).module()(x).detach()


def assert_close(actual, expected):
    np.testing.assert_allclose(np.array(actual), expected.detach(), atol=1e-5, strict=False)
    assert np.shape(actual) == expected.shape


def test_each_executor_loads_once_with_the_tasks_threads(spark, home):
    stage = transformer(spark, MLP)
    for each in (stage, stage.copy(stage.extractParamMap())):
        result = apply(each, waves(spark, 3000, 8))
        assert result.dtypes[2:] == [("prediction", "array<float>")]
        assert_close([row.prediction for row in result.collect()], mlp_of_waves(3000))
    logs = [log.read_text() for log in home.glob("work/*/*/stderr")]
    loads = [re.findall(r"Loaded a model .*threads=(\d+)", log) for log in logs]
    assert loads == [["3"], ["3"]]


def test_a_saved_pipeline_holds_its_model_and_settings(spark, home):
    names = [f"f{i}" for i in range(64)]
    frame = spark.range(10).selectExpr(*(f"sin(id * 64 + {i}) as f{i}" for i in range(64)))
    assembler = VectorAssembler(inputCols=names, outputCol="features")
    file = Path(shutil.copy(MLP, home))
    stage = transformer(spark, MLP, InputCols=["features"], OutputCols=["a.score"], BatchSize=3)
    stage.setModel(spark._jvm.java.io.File(str(file)).toPath())
    file.unlink()

    ml = spark._jvm.org.apache.spark.ml
    stages = spark.sparkContext._gateway.new_array(ml.PipelineStage, 2)
    stages[0], stages[1] = assembler._to_java(), stage
    ml.Pipeline().setStages(stages).fit(frame._jdf).save(str(home / "pipeline"))
    pipeline = ml.PipelineModel.load(str(home / "pipeline"))

    result = apply(pipeline, frame)
    assert_close([row["a.score"] for row in result.collect()], mlp_of_waves(10))
    assert result.schema["features"].metadata["ml_attr"]["num_attrs"] == 64
    assert result._jdf.schema().last().equals(pipeline.transformSchema(frame._jdf.schema()).last())


def test_rows_of_different_lengths_keep_their_order(spark):
    random = np.random.default_rng(0)
    ids = [random.integers(50, size=length).tolist() for length in random.integers(1, 6, 40)]
    rows = [(row, [True] * len(row)) for row in ids]
    frame = spark.createDataFrame(rows, "ids array<int>, mask array<boolean>")
    result = apply(transformer(spark, TOKENS, BatchSize=16), frame)
    assert result.columns[2:] == ["states", "pooled", "by_feature"]
    model = torch.export.load(TOKENS).module()
    for row, given in zip(result.collect(), ids, strict=True):
        expected = model(torch.tensor([given]), torch.ones(1, len(given), dtype=torch.int64))
        assert_close(row.states, expected["states"][0])
        assert_close(row.pooled, expected["pooled"][0])
        assert_close(row.by_feature, expected["by_feature"][:, 0])


def test_numbers_nested_arrays_and_vectors_give_typed_columns(spark, home):
    class Kinds(torch.nn.Module):
        def forward(self, number, grid, flat):
            total = number + grid.sum((1, 2)) + flat[:, 1, 0]
            kinds = "bool int8 uint8 int16 int32 int64 float16 bfloat16 float32 float64"
            return tuple(total.to(getattr(torch, kind)) for kind in kinds.split())

    example = (torch.ones(2, dtype=torch.int8), torch.ones(2, 2, 2), torch.ones(2, 2, 3))
    sizes = [{0: torch.export.Dim("batch", max=2)}] * 3
    torch.export.save(torch.export.export(Kinds(), example, dynamic_shapes=sizes), home / "k.pt2")
    grid, flat = [[1, 2], [3, 4]], Vectors.sparse(6, {3: 20.0})
    rows = [(5, grid, flat), (-30, grid, flat), (6, grid, flat)]
    rows += [(128, grid, flat), (5, [[1, 2], [3]], flat), (5, grid, Vectors.dense([1.0]))]
    frame = spark.createDataFrame(rows, ["number", "grid", "flat"])
    result = apply(transformer(spark, home / "k.pt2", KeepInvalid=True), frame)
    kinds = "boolean tinyint smallint smallint int bigint float float float double"
    assert [kind for _, kind in result.dtypes[3:]] == kinds.split()
    expected = [(total != 0, *[total] * 9) for total in (35, 0, 36)] + [(None,) * 10] * 3
    assert [row[3:] for row in result.collect()] == expected


def test_a_model_exported_for_one_row_runs_row_by_row(spark, home):
    class Centered(torch.nn.Module):
        def forward(self, x, scale=1):
            return (2 * x - x.mean(0)) * scale

    frame = spark.sql("select id as x, 1 as twice, 2 as twice from range(0, 3, 1, 1)")
    torch.export.save(torch.export.export(Centered(), (torch.ones(1, 1),)), home / "one.pt2")
    rows = apply(transformer(spark, home / "one.pt2"), frame).collect()
    assert rows == [(x, 1, 2, [x]) for x in range(3)]

    torch.export.save(torch.export.export(Centered(), (torch.ones(1, 1), 2)), home / "two.pt2")
    with pytest.raises(IllegalArgumentException, match=r"only tensors.*scale"):
        apply(transformer(spark, home / "two.pt2", KeepInvalid=True), frame)


def test_torchscript_runs_with_declared_types(spark):
    stage = transformer(spark, CASES / "basics/mlp.pt", **DECLARED)
    rows = apply(stage, waves(spark, 200, 1)).collect()
    assert_close([row.prediction for row in rows], mlp_of_waves(200))


INVALID = [
    ((None, [1.0]), "column 'a' is null"),
    (([1.0, None], [1.0, 1.0]), "column 'a' holds a null"),
    (([1.0], [0.5]), "column 'b' holds 0.5"),
    (([1.0, 2.0], [1.0]), r"input 'mask' has shape \[1, 1\].*column 'b' as input 'mask'"),
    (([1.0] * 513, [1.0] * 513), "512.*column 'a' as input 'values'"),
]
PAIRS = "a array<float>, b array<double>"


@pytest.mark.parametrize(("row", "message"), INVALID)
def test_an_invalid_row_names_its_column(spark, row, message):
    stage = transformer(spark, MASKED, InputCols=["a", "b"])
    with pytest.raises(Exception, match=message):
        apply(stage, spark.createDataFrame([row], PAIRS)).collect()


def test_invalid_rows_give_null_on_request_and_spare_the_others(spark):
    rows = [each for row, _ in INVALID for each in (row, ([2.0, 3.0], [1.0, 1.0]), row)]
    settings = {"InputCols": ["a", "b"], "OutputCols": ["", "sum"], "KeepInvalid": True}
    result = apply(transformer(spark, MASKED, **settings), spark.createDataFrame(rows, PAIRS))
    assert result.columns == ["a", "b", "sum"]
    assert [row.sum for row in result.collect()] == [None, 5.0, None] * len(INVALID)


def test_a_models_own_failure_is_never_a_null(spark):
    frame = spark.sql("select array(50) as ids, array(1) as mask")
    with pytest.raises(Exception, match="out of range"):
        apply(transformer(spark, TOKENS, KeepInvalid=True), frame).collect()


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("basics/mlp.pt2", {"InputCols": ["text"]}, "column 'text' has type string"),
        ("basics/mlp.pt2", {"InputCols": ["twice"]}, "more than one column is named 'twice'"),
        ("basics/mlp.pt2", {"InputCols": ["absent"]}, "absent"),
        ("basics/mlp.pt2", {"InputCols": ["x", "x"]}, "expected 1 input columns"),
        ("basics/mlp.pt2", {"OutputCols": ["text"]}, "column 'text' exists already"),
        ("basics/mlp.pt2", {"BatchSize": 0}, "batchSize"),
        ("basics/mlp.pt", {}, "setInputTypes"),
        ("basics/mlp.pt", {"InputTypes": ["float[n]"]}, "expected a type such as"),
        ("serving/fixed.pt2", {}, "dynamic or 1"),
        ("serving/total.pt2", {}, "to count its rows"),
        ("serving/spin.pt", {}, "rounds"),
        ("serving/centered.pt2", {}, r"rows affect each other.*setBatchSize\(1\)"),
        ("serving/centered.pt", DECLARED, "rows affect each other"),
    ],
)
def test_the_driver_refuses_what_cannot_work(spark, model, settings, message):
    frame = spark.sql("select array(1.0) as x, 'a' as text, 1 as twice, 2 as twice")
    with pytest.raises(IllegalArgumentException, match=message):
        apply(transformer(spark, CASES / model, **settings), frame)


def test_the_manuals_predict_batch_udf_with_a_pickled_module(spark, monkeypatch):
    page = Path(__file__).resolve().parents[3] / "docs/spark.md"
    (code,) = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    names = {"rows": waves(spark, 500, 2).withColumnRenamed("x", "features")}
    monkeypatch.chdir(MLP.parent)
    exec(code, names)
    rows = names["scored"].select("score").collect()
    assert_close(rows, mlp_of_waves(500))


def test_a_killed_executor_loses_and_doubles_no_row(spark, home):
    rows, marker = 40_000, home / "killed"

    def kill_once(batches):
        for batch in batches:
            yield batch
            if 12_000 in batch["id"].to_pylist() and not marker.exists():
                # This worker's parent is PySpark's daemon, whose parent is the executor.
                status = Path(f"/proc/{os.getppid()}/status").read_text()
                executor = re.search(r"PPid:\s*(\d+)", status)[1]
                marker.write_text(Path(f"/proc/{executor}/cmdline").read_text())
                if "ExecutorBackend" in marker.read_text():
                    os.kill(int(executor), signal.SIGKILL)

    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 500)
    result = apply(transformer(spark, MLP), waves(spark, rows, 4)).drop("x")
    result.mapInArrow(kill_once, result.schema).write.parquet(str(home / "scores"))
    assert "ExecutorBackend" in marker.read_text()
    written = sorted(spark.read.parquet(str(home / "scores")).collect())
    assert [row.id for row in written] == list(range(rows))
    assert_close([row.prediction for row in written], mlp_of_waves(rows))
