"""Where the built packages and the tools are, and how to run a JVM on them."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUILD = Path(os.environ["TORCHLINK_BUILD"])
REPOSITORY = Path(os.environ["TORCHLINK_DIST"]) / "maven"
VERSION = os.environ["TORCHLINK_MAVEN_VERSION"]
PLATFORM = os.environ["TORCHLINK_PLATFORM"]
TORCH = Path(os.environ["TORCHLINK_TORCH_DIR"])
MODEL = Path(os.environ["TORCHLINK_CASES"]) / "basics" / "mlp.pt2"
JDK = Path(os.environ["TORCHLINK_JAVAC"]).resolve().parents[1]
# Downloads that outlive a run.
TOOLS = BUILD.parent / "packaging-tools"


def artifact(name, classifier=None, extension="jar"):
    """Returns a file of the repository. A snapshot's has a time in place of SNAPSHOT."""
    version = re.escape(VERSION).replace("SNAPSHOT", r"\d+\.\d+-\d+")
    ending = f"-{classifier}" if classifier else ""
    files = (REPOSITORY / "dev" / "torchlink" / name / VERSION).iterdir()
    (file,) = (f for f in files if re.fullmatch(rf"{name}-{version}{ending}\.{extension}", f.name))
    return file


def path_list(*entries):
    return os.pathsep.join(map(str, entries))


def from_conda(package, program):
    prefix = TOOLS / re.sub(r"\W", "-", package)
    if not (prefix / program).exists():
        if not shutil.which("micromamba"):
            pytest.fail(f"these tests need {package}: install it, or micromamba to fetch it")
        run("micromamba", "create", "-yq", "--no-deps", "-p", prefix, "-c", "conda-forge", package)
    return prefix / program


def find_java(version):
    named = [Path(value) for key, value in os.environ.items() if key.startswith("JAVA_HOME")]
    for home in [JDK, *named, *sorted(JDK.parent.iterdir())]:
        release = home / "release"
        if release.is_file() and re.search(rf'JAVA_VERSION="{version}[."]', release.read_text()):
            return home / "bin" / "java"
    return from_conda(f"openjdk={version}", "lib/jvm/bin/java")


def isolated(read_only=(), writable=(), noexec=()):
    """Returns the start of a command that runs with no network and with these mounts."""
    unshare = ["unshare", "--map-root-user", "--mount", "--net"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this system does not let a user make namespaces")
    steps = []
    for folders, option in ((writable, "rw"), (noexec, "noexec"), (read_only, "ro")):
        for folder in map(shlex.quote, map(str, folders)):
            steps += [f"mount --rbind {folder} {folder}"] if folder != "/" else []
            steps += [f"mount -o remount,bind,{option} {folder}"]
    return [*unshare, "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]


@dataclass
class Output:
    text: str

    @property
    def results(self):
        return [float(number) for number in re.findall(r"^result (\S+)$", self.text, re.MULTILINE)]

    @property
    def failures(self):
        return re.findall(r"<failure>(.*?)</failure>", self.text, re.DOTALL)

    def mapped(self, name):
        """Returns the libraries of that name, numbered copies included, that the process held."""
        line = rf"^\w+-\w+ [^/\n]+(/.*[/-]{re.escape(name)})$"
        return set(map(Path, re.findall(line, self.text, re.MULTILINE)))


def start(*command, env=None, cwd=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TORCHLINK_", "XDG_"))}
    return subprocess.Popen(
        command,
        env={**inherited, "LC_ALL": "C.UTF-8", **(env or {})},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def finish(process):
    try:
        text, _ = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == 0, text
    return Output(text)


def run(*command, **settings):
    return finish(start(*command, **settings))
