"""Libraries are unpacked once, safely, into a private folder."""

import os
import re
import stat
import time

import pytest
from packages import TORCH, finish, isolated, run, start


def files_in(folder):
    return {f: (f.stat().st_ino, f.stat().st_ctime_ns) for f in folder.rglob("*") if f.is_file()}


def is_unpacking_libtorch(cache):
    try:
        return any(file.stat().st_size > 1 << 25 for file in cache.glob("*/*/partial"))
    except FileNotFoundError:
        return False


def test_eight_jvms_start_on_an_empty_cache_while_one_is_killed(launcher, folder, expected):
    command = launcher("cpu", cache=folder)
    victim = start(*command)
    while not is_unpacking_libtorch(folder):
        assert victim.poll() is None, victim.stdout.read()
        time.sleep(0.005)
    others = [start(*command) for _ in range(7)]
    victim.kill()
    victim.communicate()
    outputs = [finish(process) for process in others]

    (libtorch,) = folder.rglob("libtorch_cpu.so")
    for output in outputs:
        assert output.results == [expected] * 2
        # A second unpacking would have left the first ones with a deleted file.
        assert output.mapped("libtorch_cpu.so") == {libtorch}
    assert not list(folder.rglob("partial"))
    assert libtorch.read_bytes() == (TORCH / "lib" / libtorch.name).read_bytes()


def test_a_warm_start_writes_nothing(launcher, warm_cache, expected):
    run(*launcher("cpu", cache=warm_cache))
    before = files_in(warm_cache)
    output = run(*isolated(read_only=[warm_cache]), *launcher("cpu", cache=warm_cache))
    assert output.results == [expected] * 2
    assert files_in(warm_cache) == before


def overwrite(file):
    with file.open("r+b") as stream:
        stream.seek(8192)
        stream.write(b"\xff" * 4096)


@pytest.mark.parametrize("damage", [overwrite, os.unlink, lambda file: os.truncate(file, 100)])
def test_a_damaged_entry_is_replaced(launcher, warm_cache, expected, damage):
    run(*launcher("cpu", cache=warm_cache))
    names = ["libc10.so", "libtorchlink.so", "libtorchlink_jni.so", "libtorchlink_loader.so"]
    whole = {file: file.read_bytes() for name in names for file in warm_cache.rglob(name)}
    assert len(whole) == len(names)
    for file in whole:
        damage(file)
    assert run(*launcher("cpu", cache=warm_cache)).results == [expected] * 2
    assert all(file.read_bytes() == content for file, content in whole.items())


def test_an_interrupted_thread_unpacks_and_stays_interrupted(launcher, folder, expected):
    output = run(*launcher("own", "-Dinterrupt=true", cache=folder, libtorch=TORCH))
    assert "interrupted true" in output.text
    assert output.results == [expected] * 2


@pytest.fixture
def by_default(launcher, folder):
    """A command that names no cache, with its home and temporary folder in `folder`."""
    for name in ("home", "tmp"):
        (folder / name).mkdir()
    options = [f"-Duser.home={folder / 'home'}", f"-Djava.io.tmpdir={folder / 'tmp'}"]
    return launcher("own", *options, libtorch=TORCH)


def cache_of(output, expected):
    assert output.results == [expected] * 2, output.failures
    (facade,) = output.mapped("libtorchlink.so")
    return facade.parents[2]


def test_the_default_is_private_in_the_users_caches(by_default, folder, expected):
    cache = cache_of(run(*by_default), expected)
    assert cache.parent == folder / "home" / ".cache"
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    output = run(*by_default, env={"XDG_CACHE_HOME": str(folder / "xdg")})
    assert cache_of(output, expected).parent == folder / "xdg"


@pytest.mark.parametrize("mount", ["read_only", "noexec"])
def test_a_useless_home_gives_way_to_the_temporary_folder(by_default, folder, expected, mount):
    output = run(*isolated(**{mount: [folder / "home"]}), *by_default)
    assert cache_of(output, expected).parent == folder / "tmp"


def test_with_no_usable_folder_the_error_names_both_and_the_property(by_default, folder):
    mounts = isolated(read_only=[folder / "home"], noexec=[folder / "tmp"])
    text = run(*mounts, *by_default).failures[0]
    assert f"a cache in {folder}/home/.cache: " in text
    assert f"a cache in {folder}/tmp: " in text
    assert "Fix: set -Dtorchlink.cache" in text


def test_a_user_with_no_home_uses_the_temporary_folder(launcher, folder, expected):
    command = launcher("own", "-Duser.home=?", f"-Djava.io.tmpdir={folder}", libtorch=TORCH)
    assert cache_of(run(*command, cwd=folder), expected).parent == folder


@pytest.mark.parametrize("change", ["shared", "link"])
def test_a_cache_that_others_could_write_to_is_refused(launcher, folder, expected, change):
    command = launcher("own", cache=folder, libtorch=TORCH)
    cache = cache_of(run(*command), expected)
    if change == "shared":
        cache.chmod(0o777)
    else:
        cache.symlink_to(cache.rename(folder / "elsewhere"))
    output = run(*command)
    assert f"{cache} is not a folder that only" in output.failures[0]
    assert not output.mapped("libtorchlink_loader.so")


def test_spaces_and_accents_in_the_path(launcher, folder, expected):
    parent = folder / "Zoë's modèles 模型"
    parent.mkdir()
    (parent / "torch").symlink_to(TORCH)
    command = launcher("own", cache=parent, libtorch=parent / "torch")
    assert cache_of(run(*command), expected).parent == parent
    # In this locale a JVM cannot spell the path at all.
    assert "Fix: set -Dtorchlink.cache" in run(*command, env={"LC_ALL": "C"}).failures[0]


def test_a_container_with_a_cpu_quota_gets_as_many_threads(launcher, warm_cache):
    quota = "mount -t tmpfs none /sys/fs/cgroup && echo 50000 100000 > /sys/fs/cgroup/cpu.max"
    java = launcher("cpu", "-XX:-UseContainerSupport", cache=warm_cache)[:-2]
    output = run(
        *isolated(), "sh", "-c", quota + ' && exec "$@"', "sh", *java, "dev.torchlink.Doctor"
    )
    assert re.search(r"(?m)^threads +1$", output.text)
