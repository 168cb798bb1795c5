"""The example job, compiled against the published jars and run by spark-submit."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import torch
from packages import BUILD, JDK, artifact, path_list, run
from transformers import AutoModel, AutoTokenizer

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
DEMO = BUILD.parent / "demo"
SPARK = Path(pyspark.__file__).parent
NAME = "sentence-transformers/all-MiniLM-L6-v2"


def test_it_embeds_a_column_from_parquet_to_parquet(tmp_path):
    texts = ["A cat sleeps.", None, "", "Rates rose again. " * 100, "naïve 🐈", "A dog barks."]
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), tmp_path / "in.parquet")
    jars = [artifact("torchlink-spark"), *(DEMO / "lib").glob("*.jar")]
    paths = [
        "-cp",
        path_list(*jars, SPARK / "jars/*"),
        "-sourcepath",
        EXAMPLES,
        "-d",
        tmp_path / "classes",
    ]
    lint = "-Xlint:all,-path,-classfile", "-Werror", "-proc:none"
    run(JDK / "bin/javac", *lint, *paths, EXAMPLES / "EmbedText.java")
    run(JDK / "bin/jar", "cf", tmp_path / "job.jar", "-C", tmp_path / "classes", ".")
    run(
        *(SPARK / "bin/spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"),
        *("--jars", ",".join(map(str, jars)), "--class", "EmbedText", "job.jar"),
        *(DEMO / "minilm.pt2", "in.parquet", "text", "out"),
        cwd=tmp_path,
        env={
            "SPARK_HOME": str(SPARK),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
            "OPT_OUT_TRACKING": "true",
            "DJL_OFFLINE": "true",
        },
    )

    table = pq.read_table(tmp_path / "out").sort_by("id")
    assert table.column_names == ["id", "text", "embedding"]
    assert table["text"].to_pylist() == texts
    tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME)
    for text, embedding in zip(texts, table["embedding"].to_pylist(), strict=True):
        if text is None:
            assert embedding is None
            continue
        with torch.no_grad():
            tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
            mean = model(**tokens).last_hidden_state[0].mean(0)
        np.testing.assert_allclose(embedding, mean / mean.norm(), atol=1e-5)
