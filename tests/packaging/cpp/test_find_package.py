"""A CMake project builds against the installed library and runs a model."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

CMAKE = os.environ["TORCHLINK_CMAKE"]
VERSION = os.environ["TORCHLINK_MAVEN_VERSION"].removesuffix("-SNAPSHOT")
MODEL = Path(os.environ["TORCHLINK_CASES"]) / "basics" / "mlp.pt2"


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def configure(tmp_path):
    run(
        CMAKE,
        "--install",
        os.environ["TORCHLINK_BUILD"],
        "--component",
        "cpp",
        "--prefix",
        tmp_path / "first",
    )
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    source = shutil.copytree(Path(__file__).parent / "project", tmp_path / "project")
    return [CMAKE, "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"]


def test_a_moved_installation_runs_a_model(configure, tmp_path):
    run(*configure, f"-DWANTED={VERSION}")
    run(CMAKE, "--build", tmp_path / "build")
    expected = torch.export.load(MODEL).module()(torch.ones(1, 64)).item()
    assert float(run(tmp_path / "build" / "predict", MODEL)) == pytest.approx(expected, rel=1e-4)


def test_another_version_is_refused(configure):
    result = subprocess.run([*configure, "-DWANTED=99.0"], capture_output=True, text=True)
    assert result.returncode != 0
    assert f"version: {VERSION}" in result.stderr
