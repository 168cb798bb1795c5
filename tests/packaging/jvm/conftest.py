import shutil
import zipfile

import pytest
import torch
from packages import HERE, JDK, MODEL, PLATFORM, artifact, find_java, path_list, run


@pytest.fixture(scope="session")
def expected():
    return pytest.approx(torch.export.load(MODEL).module()(torch.ones(1, 64)).item(), rel=1e-4)


@pytest.fixture(scope="session", params=[17, 25], ids="jdk{}".format)
def each_java(request):
    return find_java(request.param)


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """A folder for the whole run. pytest would keep its gigabytes."""
    folder = tmp_path_factory.mktemp("torchlink")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="session")
def warm_cache(scratch):
    """Shared, so that libtorch is unpacked once for the tests that are not about unpacking."""
    return scratch / "cache"


@pytest.fixture(scope="session")
def programs(scratch):
    classes = scratch / "programs"
    sources = [*HERE.glob("programs/*.java"), *HERE.glob("projects/plain/**/Predict.java")]
    run(JDK / "bin/javac", "--release", "17", "-cp", artifact("torchlink"), "-d", classes, *sources)
    return classes


@pytest.fixture(scope="session")
def class_paths(programs):
    """What a user may have: the classes alone, with our libraries, or with libtorch too."""
    jars = [
        artifact("torchlink"),
        artifact("torchlink", PLATFORM),
        artifact("torchlink-cpu", PLATFORM),
    ]
    names = ("classes", "own", "cpu")
    return {name: path_list(programs, *jars[: i + 1]) for i, name in enumerate(names)}


@pytest.fixture(scope="session")
def launcher(class_paths):
    """Returns the command that runs Launcher with some jars and system properties."""

    def command(jars, *options, **torchlink):
        options = [*options, *(f"-Dtorchlink.{key}={value}" for key, value in torchlink.items())]
        return [JDK / "bin/java", "-cp", class_paths.get(jars, jars), *options, "Launcher", MODEL]

    return command


@pytest.fixture
def own_libraries(folder):
    """Torchlink's own libraries, taken out of their jar."""
    libraries = folder / "own"
    libraries.mkdir()
    with zipfile.ZipFile(artifact("torchlink", PLATFORM)) as jar:
        for name in jar.namelist():
            if name.endswith(".so"):
                (libraries / name.rpartition("/")[2]).write_bytes(jar.read(name))
    return libraries
