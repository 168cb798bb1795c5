"""int8 and bfloat16: speed from Java, and accuracy on real sentences and photographs."""

import json
import subprocess
from argparse import Namespace

from engines import ENGINES, ENVIRONMENT, MODELS, Build
from report import duration, setting, table
from suite_models import ROWS, Row, export, measure
from suite_serving import write_sentences

CASES = [
    ROWS["minilm-16"],
    ROWS["minilm-128"],
    Row("bert-base, 128 tokens", "bert", "bert-128"),
    ROWS["vit"],
]
TIMED = ["onnxruntime", "onnxruntime-int8", "java", "java-int8", "java-bfloat16"]


def accuracy_cells(row: Row, figures: dict[str, float] | None) -> list[str]:
    if figures is None:
        return ["", "", ""]
    labels = f"{figures['agree']} of {figures['count']}"
    if figures["agree"] < figures["count"]:
        labels += f", within {figures['margin']:.2f}"
    return [
        f"{figures['least']:.4f}",
        f"{figures['mean']:.4f}",
        labels if row.model == "vit" else "",
    ]


def run(build: Build, options: Namespace) -> str:
    export(CASES)
    write_sentences()
    command = [*build.python("accuracy.py"), MODELS, *dict.fromkeys(row.model for row in CASES)]
    accuracy = json.loads(subprocess.check_output(command, env=ENVIRONMENT))
    doctor = [*build.python(), "-m", "torchlink", "doctor", "--json"]
    usable = json.loads(subprocess.check_output(doctor))["cpu precisions"]
    options.engines = [name for name in TIMED if ENGINES[name].precision in usable]
    results, _ = measure(build, CASES, options)

    lines = []
    for row, best in zip(CASES, results, strict=True):
        for name in TIMED:
            speed = ["unmeasured", "", ""]
            if name in best:
                ratios = [best[peer].median / best[name].median for peer in TIMED[:2]]
                speed = [duration(best[name].median), *(f"{ratio:.2f}x" for ratio in ratios)]
            first = row.title if name == TIMED[0] else ""
            lines.append(
                [
                    first,
                    ENGINES[name].title,
                    *speed,
                    *accuracy_cells(row, accuracy[row.model].get(name)),
                ]
            )
    head = ["Case", "Engine", "Time", "To peer's float32", "To peer's int8"]
    head += ["Least cosine", "Mean cosine", "Same top label"]
    return f"{table(head, lines)}\n\n{setting(options)}"
