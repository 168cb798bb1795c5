"""Users' projects, given only the repository folder, build and run a model with no network."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import pytest
from packages import (
    HERE,
    JDK,
    MODEL,
    REPOSITORY,
    TOOLS,
    VERSION,
    from_conda,
    isolated,
    path_list,
    run,
)


@pytest.fixture(scope="session")
def projects(scratch):
    copy = shutil.copytree(HERE / "projects", scratch / "my projects")
    resources = copy / "boot" / "src" / "main" / "resources"
    resources.mkdir()
    shutil.copy(MODEL, resources)
    return copy


@pytest.fixture(scope="session")
def built_by_maven(projects):
    local = TOOLS / "maven"
    maven = ["mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={local}", "-f", projects]
    maven += [f"-Dtorchlink.repository={REPOSITORY.as_uri()}", f"-Dtorchlink.version={VERSION}"]

    def package(*options):
        try:
            run(*maven, *options, "package")
        finally:
            shutil.rmtree(local / "dev" / "torchlink", ignore_errors=True)

    # Maven's plugins and Spring Boot have to be downloaded once, and only a build finds them all.
    poms = b"".join(pom.read_bytes() for pom in sorted(projects.rglob("pom.xml")))
    downloaded = local / hashlib.sha256(poms).hexdigest()
    if not downloaded.exists():
        package("-Dshade.skip", "-Dmdep.skip")
        for target in projects.glob("*/target"):
            shutil.rmtree(target)
        downloaded.touch()
    package("--offline", "-Daether.offline.protocols=file")
    return projects


@pytest.fixture(scope="session")
def built_by_gradle(projects, scratch):
    gradle = shutil.which("gradle") or from_conda("gradle=9.3.1", "bin/gradle")
    run(
        *(gradle, "--offline", "--no-daemon", "--quiet", "installDist"),
        *(f"-PtorchlinkRepository={REPOSITORY.as_uri()}", f"-PtorchlinkVersion={VERSION}"),
        env={"GRADLE_USER_HOME": str(scratch / "gradle"), "JAVA_HOME": str(JDK)},
        cwd=projects / "plain",
    )
    return list((projects / "plain" / "build" / "install" / "plain" / "lib").iterdir())


@pytest.fixture(params=["maven", "gradle"])
def jars(request):
    if request.param == "gradle":
        return request.getfixturevalue("built_by_gradle")
    target = request.getfixturevalue("built_by_maven") / "plain" / "target"
    return [target / "plain.jar", *(target / "dependency").iterdir()]


def check(output, expected):
    assert output.results == [expected]
    assert len(output.text.splitlines()) == 1, "nothing else is printed"


def test_class_path(each_java, jars, warm_cache, expected):
    options = [f"-Dtorchlink.cache={warm_cache}", "--enable-native-access=ALL-UNNAMED"]
    check(run(each_java, *options, "-cp", path_list(*jars), "app.Predict", MODEL), expected)


def test_module_path(each_java, jars, warm_cache, expected):
    options = [f"-Dtorchlink.cache={warm_cache}", "--enable-native-access=dev.torchlink"]
    check(
        run(each_java, *options, "-p", path_list(*jars), "-m", "app/app.Predict", MODEL), expected
    )


def test_shaded_jar(each_java, built_by_maven, folder, expected):
    jar = built_by_maven / "plain" / "target" / "shaded.jar"
    check(run(each_java, f"-Duser.home={folder}", "-jar", jar, MODEL), expected)


def test_spring_boot_with_one_writable_folder(each_java, built_by_maven, folder, expected):
    mounts = isolated(writable=[folder], read_only=["/", Path.home(), tempfile.gettempdir()])
    jar = built_by_maven / "boot" / "target" / "boot.jar"
    # The real home may hold a warm cache, which would serve though it is read-only.
    options = [f"-Duser.home={built_by_maven}", f"-Djava.io.tmpdir={folder}"]
    output = run(*mounts, each_java, *options, "-jar", jar)
    assert output.results == [expected]
    assert list(folder.rglob("libtorch_cpu.so"))
