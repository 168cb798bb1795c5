"""The engines that can be timed: how to fetch, compile and start each."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = ROOT / "build" / "bench"
MODELS = FOLDER / "models"
CORES = len(os.sched_getaffinity(0))

ENVIRONMENT = os.environ | {
    # By default DJL contacts a cloud metadata address and downloads libraries.
    "OPT_OUT_TRACKING": "true",
    "DJL_OFFLINE": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DJL_CACHE_DIR": str(FOLDER / "cache" / "djl"),
    # JavaCPP's OpenBLAS threads fight with libtorch's.
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Engine:
    title: str
    suffix: str
    main_class: str = ""
    is_peer: bool = False
    precision: str = "float32"


ENGINES = {
    "java": Engine("Torchlink", ".pt2", "TorchlinkWorker"),
    "java-traced": Engine("Torchlink, traced", ".pt", "TorchlinkWorker"),
    "java-int8": Engine("Torchlink int8", ".pt2", "TorchlinkWorker", precision="int8"),
    "java-bfloat16": Engine("Torchlink bfloat16", ".pt2", "TorchlinkWorker", precision="bfloat16"),
    "cpp": Engine("Torchlink C++", ".pt2"),
    "python": Engine("Torchlink Python", ".pt2"),
    "unoptimized": Engine("`optimize=False`", ".pt2"),
    "eager": Engine("PyTorch eager", ""),
    "onnxruntime": Engine("ONNX Runtime", ".onnx", "OnnxRuntimeWorker", is_peer=True),
    "onnxruntime-int8": Engine(
        "ONNX Runtime int8", ".int8.onnx", "OnnxRuntimeWorker", is_peer=True, precision="int8"
    ),
    "djl": Engine("DJL", ".pt", "DjlWorker", is_peer=True),
    "javacpp": Engine("JavaCPP", "", "JavaCppWorker", is_peer=True),
}


class Build:
    """A CMake build folder, whose tests/bench/paths.json says where its products are."""

    def __init__(self, folder: Path) -> None:
        self.paths = json.loads((folder / "tests" / "bench" / "paths.json").read_text())
        self._classes = folder.resolve() / "tests" / "bench" / "classes"

    def command(self, name: str, threads: int = 0) -> list[str]:
        """Returns what starts an engine's worker. Torchlink always chooses its own threads."""
        if name == "cpp":
            return [self.paths["worker"]]
        if name in {"python", "unoptimized", "eager"}:
            return [*self.python("worker.py"), name]
        engine = ENGINES[name]
        jars = (
            self.fetch(name.removesuffix("-int8")) if engine.is_peer else self.paths["class_path"]
        )
        return self.java(
            engine.main_class,
            jars,
            f"-Dbench.threads={threads}",
            f"-Dbench.precision={engine.precision}",
        )

    def python(self, *script: str) -> list[str]:
        site = f"PYTHONPATH={self.paths['python_path']}"
        return ["env", site, sys.executable, *(str(HERE / name) for name in script)]

    def java(self, main_class: str, jars: str = "", *flags: str) -> list[str]:
        """Compiles a class, and those that it uses, and returns what runs it."""
        classes = self._classes / main_class
        sources = HERE / "java"
        if is_stale(classes / "bench" / f"{main_class}.class", *sources.glob("bench/*.java")):
            # -XDignore.symbol.file allows sun.misc.Unsafe with no warning.
            lint = ["-Xlint:all,-path,-classfile", "-Werror", "-XDignore.symbol.file", "-proc:none"]
            paths = ["-cp", jars or classes, "-sourcepath", sources, "-d", classes]
            source = sources / "bench" / f"{main_class}.java"
            subprocess.run([self.paths["javac"], *lint, *paths, source], check=True)
        return [
            self.paths["java"],
            f"-Dtorchlink.cache={FOLDER / 'cache' / 'torchlink'}",
            f"-Dorg.bytedeco.javacpp.cachedir={FOLDER / 'cache' / 'javacpp'}",
            *flags,
            "-cp",
            os.pathsep.join(filter(None, [str(classes), jars])),
            f"bench.{main_class}",
        ]

    def fetch(self, peer: str) -> str:
        folder = FOLDER / "peers" / peer
        listing = folder / "classpath"
        if is_stale(listing, HERE / "pom.xml"):
            print(f"Fetching {ENGINES[peer].title}", flush=True)
            listing.unlink(missing_ok=True)
            settings = [f"-P{peer}", f"-Dpeer.folder={folder}", "-Djavacpp.platform=linux-x86_64"]
            maven = [self.paths["maven"], "-B", "-q", "-f", HERE / "pom.xml"]
            subprocess.run([*maven, *settings, "dependency:build-classpath"], check=True)
        return listing.read_text()


def is_stale(product: Path, *sources: Path) -> bool:
    return not product.exists() or any(s.stat().st_mtime > product.stat().st_mtime for s in sources)
