"""What the repository holds besides code."""

import re
import zipfile
from xml.etree import ElementTree

import pytest
from packages import PLATFORM, REPOSITORY, VERSION, artifact, run

ARTIFACTS = [
    "torchlink",
    "torchlink-cpu",
    "torchlink-cpu-platforms",
    "torchlink-spark",
    "torchlink-bom",
]


def names_in(jar):
    with zipfile.ZipFile(jar) as archive:
        return archive.namelist()


@pytest.mark.parametrize("name", ARTIFACTS)
def test_a_pom_describes_itself_and_names_only_files_that_exist(name):
    pom = ElementTree.parse(artifact(name, extension="pom"))
    assert pom.findtext("{*}version") == VERSION
    assert pom.findtext("{*}description")
    assert pom.findtext(".//{*}license/{*}name") == "Apache-2.0"
    dependencies = pom.findall(".//{*}dependency")
    assert bool(dependencies) == (name != "torchlink")
    for dependency in dependencies:
        if dependency.findtext("{*}groupId") != "dev.torchlink":
            assert dependency.findtext("{*}scope") == "provided"
            continue
        assert dependency.findtext("{*}version") == VERSION
        assert artifact(dependency.findtext("{*}artifactId"), dependency.findtext("{*}classifier"))


def test_nothing_of_the_build_itself_is_published():
    names = {folder.name for folder in (REPOSITORY / "dev" / "torchlink").iterdir()}
    assert {name for name in names if "cuda" not in name} == set(ARTIFACTS)


def test_sources_and_javadoc_cover_generated_and_written_classes():
    for name in ("Module", "Scope"):
        assert f"dev/torchlink/{name}.java" in names_in(artifact("torchlink", "sources"))
        assert f"dev/torchlink/{name}.html" in names_in(artifact("torchlink", "javadoc"))


@pytest.mark.parametrize(
    ("name", "classifier", "owners"),
    [
        ("torchlink", None, ["torchlink"]),
        ("torchlink-spark", None, ["torchlink"]),
        ("torchlink", PLATFORM, ["torchlink", "pytorch", "nlohmann-json"]),
        ("torchlink-cpu", PLATFORM, ["pytorch"]),
    ],
)
def test_licences(name, classifier, owners):
    names = names_in(artifact(name, classifier))
    for owner in owners:
        assert f"META-INF/licenses/{owner}/LICENSE" in names
    if any("libcudart" in name for name in names):
        assert any(re.search(r"licenses/nvidia_cuda_runtime.*\.txt", name) for name in names)


def test_the_cpu_jar_holds_nothing_for_gpus():
    names = names_in(artifact("torchlink-cpu", PLATFORM))
    assert not [name for name in names if re.search("torch_cuda|cublas|torch_python", name)]


def test_our_libraries_search_no_folder_of_the_builder(own_libraries):
    text = run("readelf", "--dynamic", *own_libraries.iterdir()).text
    assert text.count("Dynamic section") == 3
    assert "PATH)" not in text
